"""The tool that compares two versions of a document."""

from agent.core.display.wording import counted
from agent.core.errors import UserError
from agent.core.records import Outcome, PageRef
from agent.reading.documents.comparing import Difference, differences
from agent.reading.documents.shifted_cells import shifted_cells
from agent.tools.documents import READ_CHARACTERS, quoted
from agent.tools.workspace import Workspace

MOST_KEPT = 2000  # changes, for the user to look through
MOST_SHIFTS_SAID = 5


def compare_documents(workspace: Workspace, old: str, new: str) -> Outcome:
    """The passages and figures that changed between two versions of a document, with both wordings and pages."""
    files = [workspace.file(name, "pdf", "image") for name in (old, new)]
    if files[0].id == files[1].id:
        raise UserError(f"Both names are of {files[0].name}. Give the old version and then the new one.")
    documents = [workspace.document(file) for file in files]
    before, after = (document.passages() for document in documents)
    every, names = differences(before, after), f"{files[0].name} and {files[1].name}"
    shifted = list(shifted_cells(*documents))
    found = [change for change in (*shifted, *every) if not change.is_renumbered]
    notes = [f"{counted(len(found), 'passage')} changed between {names}." if found else f"{names} have the same text."]
    notes += [f"{was} is now {now}." for change in shifted[:MOST_SHIFTS_SAID] for was, now in change.figures]
    if renumbered := [_numbers(change) for change in every if change.is_renumbered]:
        span = ", and so on to ".join(renumbered[:1] + renumbered[1:][-1:])
        notes.append(f"Only the number changed in {counted(len(renumbered), 'other clause')}: {span}.")
    if any(page.read_by != "text" for page in (*before, *after)):
        notes.append("Some pages were read by OCR, so a change there may be a misreading.")
    if any(document.pictured_pages for document in documents):
        notes.append("Pictures on typed pages were not compared.")
    if found[MOST_KEPT:]:
        notes.append(f"Only the first {MOST_KEPT:,} are listed. Check that these are versions of one document.")
    listed, room = [], READ_CHARACTERS
    for number, change in enumerate(found[:MOST_KEPT], 1):
        if (room := room - len(entry := _entry(number, change))) < 0:
            listed.append(f"Cut for length, from page {change.new.page} of {files[1].name}. The app shows the rest.")
            break
        listed.append(entry)
    passages = [passage for change in found[:MOST_KEPT] for passage in (change.old, change.new)]
    pages = [PageRef(file=each.file, page=each.page) for each in passages] or [
        PageRef(file=file.name, page=1) for file in files
    ]
    return Outcome(
        output="\n".join([*notes, *listed]), passages=passages, pages=list(dict.fromkeys(pages)), notes=notes
    )


def _numbers(change: Difference) -> str:
    return " → ".join(side.text.partition(" ")[0].rstrip(".") for side in (change.old, change.new))


def _entry(number: int, change: Difference) -> str:
    what = (
        "Moved" if change.is_moved else "Added" if not change.old.text else "Changed" if change.new.text else "Removed"
    )
    figures = "; ".join(f"{before} → {after}" for before, after in change.figures)
    sides = [quoted(passage) for passage in (change.old, change.new) if passage.text]
    return "\n".join([f"\n{number}. {what}{f': {figures}' if figures else ''}", *sides])
