"""The built-in model's process: downloads the model named, then runs `transformers serve` on it, offline.

It reports to its parent in lines of JSON on standard output, and ends when its standard input closes.
"""

import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import psutil

# Weights and their settings. Not code or pickles, nor the copies in other formats that subfolders hold.
FILES: dict[str, Any] = {
    "allow_patterns": ["*.safetensors", "*.json", "*.jinja", "*.txt", "*.model"],
    "ignore_patterns": ["*/*"],
}


class Parent:
    def __init__(self) -> None:
        # Libraries print too, so the real standard output is kept for reports.
        self._reports: TextIO = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        # Likewise, so that the server's own child does not inherit the pipe that is being read.
        lifeline = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._end_with, args=(lifeline,), daemon=True).start()

    def tell(self, **news: object) -> None:
        self._reports.write(json.dumps(news) + "\n")
        self._reports.flush()

    @staticmethod
    def _end_with(lifeline: int) -> None:
        os.read(lifeline, 1)
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        os._exit(0)


def fetch(name: str, parent: Parent) -> Path:
    """The model's folder. The hub is contacted only if the model is not here yet."""
    from huggingface_hub import constants, snapshot_download
    from tqdm import tqdm

    if Path(name).is_dir():
        return Path(name)
    with suppress(OSError):
        folder = Path(snapshot_download(name, local_files_only=True, **FILES))
        if any(folder.glob("*.safetensors")):
            return folder
    files = snapshot_download(name, dry_run=True, **FILES)
    if not any(file.filename.endswith(".safetensors") for file in files):
        raise ValueError("it has no weights in the safetensors format")
    total = sum(file.file_size for file in files if file.will_download) or 1
    Path(constants.HF_HUB_CACHE).mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(constants.HF_HUB_CACHE).free < total:
        raise OSError(f"it needs {total / 1e9:.1f} GB free in {constants.HF_HUB_CACHE}")

    class Bar(tqdm):  # type: ignore[misc]
        furthest = 0  # the hub counts bytes both as received and as written

        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.n > Bar.furthest:
                Bar.furthest = self.n
                parent.tell(done=self.n, total=total)

    parent.tell(done=0, total=total)
    return Path(snapshot_download(name, tqdm_class=Bar, **FILES))


def tell_port(parent: Parent, can_see: bool) -> None:
    """The server takes any free port, and listens only once the model is loaded."""
    while not (ports := [one.laddr.port for one in psutil.Process().net_connections() if one.status == "LISTEN"]):
        time.sleep(0.2)
    parent.tell(port=ports[0], can_see=can_see)


def serve(name: str) -> None:
    from huggingface_hub import close_session, constants

    close_session()
    os.environ["HF_HUB_OFFLINE"] = "1"
    constants.HF_HUB_OFFLINE = True
    from transformers.cli.serve import ReasoningMode, Serve

    # On a laptop, thinking aloud would add minutes to each step.
    Serve(name, host="127.0.0.1", port=0, reasoning=ReasoningMode.OFF, log_level="warning")


def main(name: str) -> None:
    parent = Parent()
    try:
        config = json.loads((fetch(name, parent) / "config.json").read_bytes())
    except Exception as error:
        parent.tell(error=str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__)
        raise
    parent.tell(loading=True)
    threading.Thread(target=tell_port, args=(parent, "vision_config" in config), daemon=True).start()
    serve(name)


if __name__ == "__main__":
    main(sys.argv[1])
