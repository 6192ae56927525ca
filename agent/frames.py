"""Tables at rest (Arrow files) and in use (pandas frames)."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from agent.disk import replacing


def write_table(table: pa.Table, path: Path) -> None:
    with replacing(path) as draft, pa.ipc.new_file(str(draft), table.schema) as writer:
        writer.write_table(table)


def open_table(path: Path) -> pa.Table:
    """Maps the file, so the cost does not grow with its size."""
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def open_frame(path: Path) -> pd.DataFrame:
    """A read-only frame over the mapped file. Keep it alive and change `frame.copy(deep=False)`."""
    return open_table(path).to_pandas(split_blocks=True)
