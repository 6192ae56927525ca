"""Tells what kind of file something is, and what to save it as if it is of none that is read."""

from pathlib import PurePosixPath

from agent.core.errors import UnreadableError
from agent.core.records import FileKind
from agent.reading.archives import ARCHIVE_SUFFIXES
from agent.reading.documents import IMAGE_SUFFIXES, PDF_SUFFIXES
from agent.reading.documents.typeset import READERS
from agent.reading.tables import SUFFIXES

KINDS: dict[str, FileKind] = {
    **dict.fromkeys((*PDF_SUFFIXES, *READERS), "pdf"),
    **dict.fromkeys(SUFFIXES, "table"),  # .txt too, unless it proves to be prose
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".duckdb", ".ddb"), "database"),
    **dict.fromkeys(ARCHIVE_SUFFIXES, "archive"),
}

_ADVICE = {
    ".doc .dot .dotx .docm .odt .rtf .pages .wpd": "Save it as .docx or PDF.",
    ".ppt .pps .ppsx .pptm .potx .odp .key": "Save it as .pptx or PDF.",
    ".numbers .xlt .xltx .gsheet .dbf .sav .dta .sas7bdat .mdb .accdb .xml": "Export it as .xlsx or CSV.",
    ".msg .oft .pst .ost .mbox .emlx": "Save the message as .eml or PDF, or save its attachments and add those.",
    ".7z .rar .bz2 .xz .zst .zipx": "Unpack it and add its files, or pack them as .zip.",
    ".gif .bmp .svg .avif .dng .psd .jxl": "Save it as PNG or JPEG.",
    ".html .htm .mht .mhtml .xps .oxps .epub": "Print it to PDF.",
    ".ofx .qfx .qif .qbo .sta": "Download the statement as CSV or PDF.",
    ".mp3 .m4a .wav .mp4 .mov": "Save a transcript as .txt or .docx.",
}
_USUAL_ADVICE = "Save a table as .xlsx or CSV, a document as PDF or .docx, and a picture as PNG or JPEG."


def kind_of(name: str, *, is_member: bool = False) -> FileKind:
    """The kind of the file with that name. One that is not read is refused."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in KINDS:
        advice = next((words for suffixes, words in _ADVICE.items() if suffix in suffixes.split()), _USUAL_ADVICE)
        raise UnreadableError(f"{name} is not a kind of file that Footnote reads. {advice}")
    is_mails_own_text = is_member and suffix in READERS and suffix in ARCHIVE_SUFFIXES
    return "pdf" if is_mails_own_text else KINDS[suffix]
