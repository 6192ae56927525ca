"""The life of a step's process: get ready, take one job, confine itself, run the code, reply."""

import base64
import json
import os
import select
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa

from agent.core.processes import take_standard_streams
from agent.sandbox.child import step
from agent.sandbox.child.confinement import prepare
from agent.sandbox.child.confinement.libraries import readable_paths
from agent.sandbox.child.workings import replaying
from agent.sandbox.protocol import Job, send
from agent.sandbox.transfer import describe, send_table

if sys.platform == "linux":
    from agent.sandbox.child.confinement.linux import limit_memory, syscall_filter

NOT_CONFINED = "The sandbox could not confine this step, so it was not run. Try again, or run `footnote doctor`."
SAMPLE = "t = pd.DataFrame({'k': ['a', 'b'], 'n': [1, 2], 'x': [0.5, 1.5], 'd': pd.to_datetime(['2026-01-01'] * 2)})\n"
TABLE_WARM_UP = SAMPLE + "t[t['k'] == 'a'].groupby('k')[['n', 'x']].sum().sort_values('x').round(2)"
CHART_WARM_UP = SAMPLE + "[draw(t, x='k', y='x', color='k', title='t') for draw in (px.bar, px.line, px.histogram)]"


def main(libraries: list[str], private: list[str]) -> None:
    """Runs a fresh worker, on a system that does not use the fork server."""
    _dry_run(CHART_WARM_UP)
    serve([] if sys.platform == "win32" else readable_paths(libraries, private), forked=False)
    os._exit(0)


def warm_up() -> None:
    """Loads what the libraries load on first use, so that no fork has to."""
    _dry_run(TABLE_WARM_UP)
    _dry_run(CHART_WARM_UP)
    if sys.platform == "linux":
        syscall_filter()


def _dry_run(code: str) -> None:
    step.run(Job(code, {}, [], None, 0, check_syntax=True))


def serve(readable: list[Path], *, forked: bool) -> None:
    """Says that it is ready, then takes one job and replies to it."""
    requests, replies = take_standard_streams()
    confine = prepare(readable)
    send(replies, b"")
    replies.flush()
    if forked and not select.select([requests], [], [], 0)[0]:
        _dry_run(TABLE_WARM_UP)  # a fork copies each page that it first touches: better now than during the job

    with requests:
        job = Job(**json.loads(requests.readline()))
    if sys.platform == "linux" and forked:
        limit_memory(job.memory_mb)
    sys.dont_write_bytecode = True
    confined = confine([Path(path) for path in job.paths.values()])
    reply: dict[str, Any] = {"error": NOT_CONFINED}
    tables: list[pa.Table] = []
    if confined or not job.must_confine:
        reply, tables = (replaying.run(job), []) if job.replays else step.run(job)

    reply["fields"] = list(map(describe, tables))
    send(replies, json.dumps(reply, ensure_ascii=False, allow_nan=False, default=_for_json).encode(errors="replace"))
    for table in tables:
        send_table(replies, table)
    replies.flush()


def _for_json(value: Any) -> Any:
    """Bytes as text, and a record as its fields."""
    return base64.urlsafe_b64encode(value).decode() if isinstance(value, bytes) else dict(value)
