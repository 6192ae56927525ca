"""Bounds on what a file may unpack to, set above what analysts bring."""

from agent.errors import UnreadableError

MAX_COLUMNS = 16_384  # Excel's own
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 100_000_000  # of a workbook or a JSON file, whose cells each pass through Python
MAX_UNPACKED_BYTES = 4 * 2**30


def check_cells(name: str, rows: int, columns: int, most: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS:
        raise UnreadableError(f"{name} has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Export fewer.")
    if rows * columns > most:
        raise UnreadableError(f"{name} has more cells than the limit of {most:,}. Split it, or export fewer columns.")


def check_unpacked(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableError(
            f"{name} unpacks to {size / 2**30:.1f} GB, over the limit of {MAX_UNPACKED_BYTES // 2**30} GB. Split it."
        )
