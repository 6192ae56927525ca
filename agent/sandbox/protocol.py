"""What passes between the app and a step's process: one job in; sized packets of JSON and bare column buffers out."""

import json
import struct
from dataclasses import asdict, dataclass, field
from typing import IO, Any

SIZE = struct.Struct("<Q")
REPLY_BYTES = 16 << 20
WORKINGS_BYTES = 512 << 20
BATCH_BYTES = 128 << 20
TABLE_BYTES = 2 << 30
TABLE_COLUMNS = 5_000
TABLES = CHARTS = 8
OUTPUT_LIMIT = 16_000  # characters
# Left out: maps, which fetch tiles and outlines, and images.
TRACE_TYPES = {
    *("bar", "barpolar", "box", "candlestick", "contour", "funnel", "funnelarea", "heatmap", "histogram"),
    *("histogram2d", "histogram2dcontour", "icicle", "indicator", "ohlc", "parcats", "parcoords", "pie", "sankey"),
    *("scatter", "scatter3d", "scattergl", "scatterpolar", "scatterpolargl", "scatterternary", "splom", "sunburst"),
    *("surface", "table", "treemap", "violin", "waterfall"),
}
STARTED = b"started"  # what a worker on Windows writes once it has loaded its libraries
OUT_OF_MEMORY = 75  # the exit status of a supervisor whose worker outgrew its limit
WHY_UNCONFINED = "WHY_UNCONFINED"  # in the environment of a worker that could not be started in a container


@dataclass(frozen=True)
class Replay:
    """A step to run again, and what it gave the first time."""

    code: str
    df: str | None
    grids: list[list[Any]]  # the row count and rows of each, but for the filled-in values
    tables: list[str]  # its result tables' names in later code


@dataclass(frozen=True)
class Target:
    """A value to give the workings of: a cell of a grid, an expression's value, or a number inside some text."""

    grid: int = 0
    row: int = 0
    column: int = 0
    expression: str = ""  # over the step's variables
    value: Any = None  # that the expression gave
    written: str = ""  # as it stands in the expression's text, or in what the step printed
    label: str = ""  # the words beside it there


@dataclass(frozen=True)
class Job:
    """A step for a worker to run."""

    code: str
    paths: dict[str, str]  # of the tables that the code names
    names: list[str]  # of all the tables on offer
    df: str | None
    memory_mb: int
    check_syntax: bool
    must_confine: bool = False
    template: str = ""  # the answer to fill in
    on_pages: list[float] = field(default_factory=list)  # the numbers, unsigned, on the pages that steps have read
    replays: list[dict[str, Any]] = field(default_factory=list)  # to run in place of `code`, for the last's workings
    targets: list[dict[str, Any]] = field(default_factory=list)
    handles: dict[str, int] = field(default_factory=dict)  # on Windows, of the files at `paths`

    def as_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"


class BadReplyError(ValueError):
    """The step's process sent something that honest code never would."""


def send(stream: IO[bytes], packet: bytes | memoryview) -> None:
    stream.write(SIZE.pack(len(packet)))
    stream.write(packet)


def receive(stream: IO[bytes], limit: int) -> bytes:
    (size,) = SIZE.unpack(_exactly(stream, SIZE.size))
    if size > limit:
        raise BadReplyError
    return _exactly(stream, size)


def _exactly(stream: IO[bytes], size: int) -> bytes:
    packet = stream.read(size)
    if len(packet) < size:
        raise EOFError
    return packet


def out_of_memory(memory_mb: int) -> str:
    return (
        f"The step needed more than its {memory_mb:,} MB of memory. Filter or aggregate earlier, "
        "and check that no join multiplies rows. FOOTNOTE_STEP_MEMORY_MB sets the limit."
    )
