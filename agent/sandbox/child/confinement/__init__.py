"""How a step's process confines itself, on each operating system."""

import sys
from collections.abc import Callable
from pathlib import Path

__all__ = ["prepare"]

if sys.platform == "linux":
    from agent.sandbox.child.confinement.linux import prepare
elif sys.platform == "darwin":
    from agent.sandbox.child.confinement.macos import prepare
elif sys.platform == "win32":
    from agent.sandbox.child.confinement.windows import prepare
else:

    def prepare(readable: list[Path]) -> Callable[[list[Path]], bool]:
        return lambda tables: False
