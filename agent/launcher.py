"""The `footnote` command. The wheel installs this file as `footnote/__main__.py`, beside `agent`."""

import sys
from pathlib import Path


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parent))
    from agent.cli import app

    app(prog_name="footnote")


if __name__ == "__main__":
    main()
