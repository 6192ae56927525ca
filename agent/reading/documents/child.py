"""The document reader's child process: runs the jobs that its pool sends, one at a time."""

import faulthandler
import importlib
import sys
from typing import Any

from agent.core.errors import UnreadableError
from agent.core.processes import ParentPipe

MEMORY_BYTES = 6 << 30


def _refuse_network(event: str, _: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise PermissionError("The document reader does not use the network.")


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if ceiling == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def _answer(job: str, arguments: list[Any]) -> dict[str, Any]:
    module, function = job.rsplit(".", 1)
    try:
        return {"result": getattr(importlib.import_module(f"{__package__}.{module}"), function)(*arguments)}
    except UnreadableError as error:
        return {"refusal": str(error).lstrip()}
    except ImportError as error:
        return {"refusal": f"cannot be read, because a library did not load ({error}). Install Footnote again."}
    except MemoryError:
        return {"refusal": "needs too much memory to read. Save it at a lower resolution, and add that."}
    except Exception as error:  # decoders raise nearly anything on bad bytes
        return {"refusal": f"seems damaged ({type(error).__name__}). Save or print a new copy, and add that."}


def main() -> None:
    parent = ParentPipe()
    sys.addaudithook(_refuse_network)
    _limit_memory()
    while True:
        request = parent.receive()
        # This timer runs outside the interpreter, so it also ends a job that is stuck in C.
        faulthandler.dump_traceback_later(request["seconds"], exit=True)
        reply = _answer(request["job"], request["arguments"])
        faulthandler.cancel_dump_traceback_later()
        parent.send(**reply)


if __name__ == "__main__":
    main()
