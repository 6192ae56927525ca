"""Exports answers as a memo, slides, a workbook, a report, a notebook, or the JSON that `footnote rerun` reads."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from agent.core.records import Grid
from agent.exports.content import ExportContent
from agent.exports.saved import load_saved

if TYPE_CHECKING:
    import pyarrow as pa

    from agent.core.display.columns import Styles

__all__ = ["FORMATS", "ExportContent", "export", "load_saved", "table_csv", "table_workbook"]


@dataclass(frozen=True)
class Format:
    label: str
    mime: str
    module: str  # holds `write(content)`; imported on first use, since its libraries are heavy
    is_written_up: bool = True  # it follows the write-up; the others hold the whole conversation


OFFICE = "application/vnd.openxmlformats-officedocument"
FORMATS = {
    ".docx": Format("Word memo", f"{OFFICE}.wordprocessingml.document", "office.memo"),
    ".pptx": Format("PowerPoint slides", f"{OFFICE}.presentationml.presentation", "office.slides"),
    ".xlsx": Format("Excel workbook", f"{OFFICE}.spreadsheetml.sheet", "sheets.workbook"),
    ".html": Format("Report", "text/html", "report"),
    ".ipynb": Format("Jupyter notebook", "application/x-ipynb+json", "notebook", is_written_up=False),
    ".json": Format("Steps to run again", "application/json", "saved", is_written_up=False),
}


def export(content: ExportContent, suffix: str) -> bytes:
    """The file of the format that `suffix` names in FORMATS."""
    return import_module(f"{__name__}.{FORMATS[suffix].module}").write(content)


def table_csv(table: "Path | pa.Table", grid: Grid | None = None) -> bytes:
    """One result table, as a CSV that Excel opens right and that holds no formula."""
    from agent.exports.csv_file import write

    return write(table, grid.doubts if grid else None)


def table_workbook(
    table: "Path | pa.Table", title: str, grid: Grid | None = None, styles: "Styles | None" = None
) -> bytes:
    """One table alone. A step's result comes with its first rows and its units."""
    from agent.exports.sheets.results import NO_CELLS, lone_workbook

    return lone_workbook(table, title, grid or NO_CELLS, styles)
