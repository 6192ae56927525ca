"""A write-up: what the user chose to send of a conversation, in which order and in which words.

It holds only their choices. Whatever they left alone follows the answers, so it also suits next month's.
"""

from agent.core.records.base import Record
from agent.core.records.figures import Figure


class Wording(Record, frozen=True):
    """Text that the user typed."""

    text: str
    earlier: list[Figure] | None = None  # if it was written for earlier files: its figures, as they were traced there
    stale: list[str] = []  # and those of its words that may not be true of other files


class Section(Record, frozen=True):
    """The user's choices for one answer. Its tables and charts go by `Exhibit.key`."""

    run: str
    is_included: bool | None = None
    heading: Wording | None = None
    text: Wording | None = None
    shown: dict[str, bool] = {}
    titles: dict[str, Wording] = {}
    order: list[str] = []


class WriteUp(Record, frozen=True):
    title: Wording | None = None
    summary: Wording | None = None
    to: str = ""
    author: str = ""
    sections: list[Section] = []
    exports: list[str] = []  # the extensions in which it has been exported
    rows: bool = False  # its last workbook had the rows behind the figures
