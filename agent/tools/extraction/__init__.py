"""The tool that turns a pile of documents into a table, in which code has checked every cell against its page."""

from collections import deque
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import Literal

from agent.core.display.wording import counted
from agent.core.errors import FootnoteError, ModelError, UserError
from agent.core.records import File, Outcome
from agent.core.records.reviews import Review, ReviewRow
from agent.tools.batches import Batch, key_of
from agent.tools.extraction.dates import Order
from agent.tools.extraction.fields import parse_fields
from agent.tools.extraction.printed import Printed
from agent.tools.extraction.requests import Extraction, Wanted
from agent.tools.extraction.sums import Sum, usual_sums
from agent.tools.extraction.tables import extracted_tables, retied
from agent.tools.reviews import with_corrections
from agent.tools.sections import Line, lines_of, sections_of
from agent.tools.workspace import Workspace

MOST_PAGES = 5000
SECTION_TOKENS = 24_000
SECTION_TOKENS_WITH_ITEMS = 4000  # since the reply is then about as long as the text
PROBLEM_TOKENS = 300  # left free for the second request's list


def extract_fields(
    workspace: Workspace,
    fields: Sequence[str] = (),
    item_fields: Sequence[str] = (),
    sums: Sequence[str] = (),
    files: Sequence[str] = (),
    skip: Sequence[str] = (),
    per_page: bool = False,
    date_order: Literal[Order, ""] = "",
) -> Outcome:
    """Make a table from documents, unread: a row each, every value checked against its page. `fields` are printed
    values, as "name: type, hint" (text, number, percent, date); add the currency if it may vary. `item_fields` make
    a second table, of line items. `sums` should tie: "net + tax = total", "sum(amount) = net". It reads all documents,
    or `files`, less `skip` (names or globs). `per_page`: each page is a document. `date_order`, only if the user
    said: day-first or month-first."""
    asked = parse_fields(fields, item_fields)
    wanted = Wanted(asked, [Sum.parse(text, asked) for text in sums or usual_sums(asked)], date_order or None)
    skipped = _matching(workspace, skip, must_match=False)
    chosen = [file for file in _matching(workspace, files or ["*"], must_match=True) if file not in skipped]
    if not 0 < (pages := sum(file.page_count for file in chosen)) <= MOST_PAGES:
        raise UserError(f"That is {counted(pages, 'page')}. Choose documents with from 1 to {MOST_PAGES:,} in all.")
    workspace.sandbox.start()
    batch = Batch(workspace)
    extractions = batch.run(lambda: _extracted(batch, wanted, chosen, per_page))
    to = batch.model.connection
    has_scans = any(line.from_pixels for each in extractions for line in each.printed.lines)
    remarks = ["Scans were read by local OCR alone, since the model cannot see."] * (has_scans and not batch.can_see)
    remarks += [f"Earlier replies served for {counted(batch.reused, 'request')}."] * bool(batch.reused)
    review = Review(
        kind="extracted",
        model=to.model,
        fields=asked,
        sums=[rule.text for rule in wanted.sums],
        left_out=[file.name for file in workspace.files if file.is_document and file not in chosen],
        remarks=remarks,
    )
    sheets = with_corrections(workspace, _sheets(extractions, wanted), asked)
    corrected = {(row.file, row.page) for rows in sheets for row in rows if any(c.by_user for c in row.cells.values())}
    for file, page in corrected:
        sheets = retied(workspace, review, sheets, file or "", page)
    return extracted_tables(workspace, review, sheets)


def _matching(workspace: Workspace, patterns: Sequence[str], *, must_match: bool) -> list[File]:
    """The documents that those names or globs mean. An archive's name means all that it held."""
    documents, found = [file for file in workspace.files if file.is_document], set[str]()
    for pattern in patterns:
        named = [file for file in documents if file.name == pattern] or [
            file for file in documents if any(fnmatchcase(name.casefold(), pattern.casefold()) for name in _names(file))
        ]
        found |= {file.id for file in named or ([workspace.file(pattern, "pdf", "image")] if must_match else [])}
    return [file for file in documents if file.id in found]


def _names(file: File) -> list[str]:
    return [file.name, *([file.origin.archive, file.origin.path] if file.origin else [])]


def _extracted(batch: Batch, wanted: Wanted, files: Sequence[File], per_page: bool) -> list[Extraction]:
    extractions = _opened(batch, wanted, files, per_page)
    inputs = [each.input(section) for each in extractions for section in each.sections]
    replies = iter(first := batch.ask("Extracting", wanted.instructions, inputs, wanted.check))
    if first and all(isinstance(reply, ModelError) for reply in first):
        raise first[0]
    for each in extractions:
        each.replies += islice(replies, len(each.sections))
    again = [(each, part, second) for each in extractions for part, second in each.second_inputs().items()]
    reused = batch.reused
    seconds = batch.ask("Reading doubtful cells again", wanted.instructions, [one for *_, one in again], wanted.check)
    batch.reused = reused
    for (each, part, _), reply in zip(again, seconds, strict=True):
        each.take_second_reply(part, reply)
    return extractions


def _opened(batch: Batch, wanted: Wanted, files: Sequence[File], per_page: bool) -> list[Extraction]:
    """Each document with its lines and sections. For a photo, this is when OCR runs."""

    def read(file: File) -> list[Line]:
        return lines_of(batch.workspace.document(file).passages())

    count = batch.model.count_tokens
    room = batch.room - count(wanted.instructions) - PROBLEM_TOKENS
    room = max(min(room // 3, SECTION_TOKENS_WITH_ITEMS) if wanted.of_item else min(room, SECTION_TOKENS), 50)
    found = {file.id: future for file, future in batch.side_by_side("Reading the pages", read, deque(files))}
    extractions = []
    for file in files:
        if isinstance(error := found[file.id].exception(), FootnoteError):
            extractions.append(Extraction(wanted, file, 1 if per_page else None, Printed([]), replies=[error]))
            continue
        for page in range(1, file.page_count + 1) if per_page else [None]:
            lines = [line for line in found[file.id].result() if page in (None, line.page)]
            sections = sections_of(lines, room, count, sees=batch.can_see)
            extractions.append(Extraction(wanted, file, page, Printed(lines), sections))
    return extractions


def _sheets(extractions: Sequence[Extraction], wanted: Wanted) -> list[list[ReviewRow]]:
    documents, items = list[ReviewRow](), list[ReviewRow]()
    for each in extractions:
        cells, own_items = each.cells()
        row = ReviewRow(key=key_of(each.file.sha256, each.page), file=each.file.name, page=each.page, cells=cells)
        documents.append(row)
        items += [row.but(key=key_of(row.key, len(own_items), at), cells=item) for at, item in enumerate(own_items)]
    return [documents, items] if wanted.of_item else [documents]
