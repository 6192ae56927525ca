"""A child process: takes jobs as JSON lines, and answers each with one."""

import faulthandler
import importlib
import json
import os
import queue
import sys
import threading
from typing import Any

from agent.errors import UnreadableError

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


def _listen(requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes however the parent dies, and this thread notices even in the middle of a job."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def _answer(job: str, arguments: list[Any]) -> dict[str, Any]:
    module, function = job.split(".")
    try:
        return {"result": getattr(importlib.import_module(f"{__package__}.{module}"), function)(*arguments)}
    except UnreadableError as error:
        return {"refusal": str(error)}
    except ImportError as error:
        return {"refusal": f"cannot be read, because a library did not load ({error}). Install Footnote again."}
    except Exception as error:  # decoders raise nearly anything on bad bytes
        return {"refusal": f"seems damaged ({type(error).__name__}). Save or print a new copy, and add that."}


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what libraries print must not pass for a reply
    sys.addaudithook(_refuse_network)
    _limit_memory()
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    while True:
        request = json.loads(requests.get())
        # This timer runs outside the interpreter, so it also ends a job that is stuck in C.
        faulthandler.dump_traceback_later(request["seconds"], exit=True)
        reply = _answer(request["job"], request["arguments"])
        faulthandler.cancel_dump_traceback_later()
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    main()
