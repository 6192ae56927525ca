"""Exports answers as a report, a notebook, a workbook, or the JSON that `footnote rerun` reads."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from agent.exports.content import ExportContent
from agent.exports.saved import load_saved

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["FORMATS", "ExportContent", "export", "load_saved", "table_csv", "table_workbook"]


@dataclass(frozen=True)
class Format:
    label: str
    mime: str
    module: str  # holds `write(content)`; imported on first use, since its libraries are heavy


FORMATS = {
    ".html": Format("Report", "text/html", "report"),
    ".ipynb": Format("Jupyter notebook", "application/x-ipynb+json", "notebook"),
    ".xlsx": Format("Excel workbook", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "workbook"),
    ".json": Format("Steps to run again", "application/json", "saved"),
}


def export(content: ExportContent, suffix: str) -> bytes:
    """The file of the format that `suffix` names in FORMATS."""
    return import_module(f"{__name__}.{FORMATS[suffix].module}").write(content)


def table_csv(table: "Path | pa.Table") -> bytes:
    """One result table, as a CSV that Excel opens right and that holds no formula."""
    from agent.exports.csv_file import write

    return write(table)


def table_workbook(table: "pa.Table", title: str) -> bytes:
    from agent.exports.result_sheets import lone_workbook

    return lone_workbook(table, title)
