"""Reads a stored file again, after a correction or an upgrade, and marks the answers that rest on what changed."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from agent.core.errors import FootnoteError, UserError
from agent.core.records import Corrections, File, Run, Step, Table, TableFile, TableFix
from agent.engine.lineage import runs_using_tables
from agent.engine.services import Services
from agent.reading.naming import named_among
from agent.reading.tables import READER_VERSION

CORRECTED, UPGRADED = "was corrected", "was read differently by a newer Footnote"


def reread(services: Services, old: File, conversation: str | None, corrections: Corrections) -> File:
    """Stores the file as read with those corrections, and stops or marks the runs that used a table which changed."""
    store = services.store
    files = store.conversations.files(conversation) if conversation else []
    with store.explaining_disk_faults():
        new = named_among(services.library.corrected(old, corrections), [file for file in files if file.id != old.id])
        runs = store.runs.of(conversation) if conversation and new != old else []
        changed, current = _changes(services, old, new, runs, files)
        for run in runs:  # before the file, so that a crash between the two leaves it to be done again
            _bring_up_to_date(services, run, current)
        why = CORRECTED if old.reader_version == READER_VERSION else UPGRADED
        _mark(services, old, changed, runs, files, why)
        store.conversations.update_file(new)
    return new


def up_to_date(services: Services, file: File, conversation: str | None) -> File:
    """The file as today's reader reads it. If it cannot be read just now, it stays as it was listed."""
    if file.reader_version == READER_VERSION:
        return file
    # Its tables may go by other names now, so a correction is tried on all of them before it is given up.
    types = {name: kind for fix in file.corrections.tables.values() for name, kind in fix.types.items()}
    fallbacks = ({"*": TableFix(types=types)}, {}) if file.corrections.tables else ()
    with suppress(FootnoteError, OSError):
        for corrections in (file.corrections, *(file.corrections.but(tables=each) for each in fallbacks)):
            with suppress(UserError):
                return reread(services, file, conversation, corrections)
        file = file.but(reader_version=READER_VERSION)  # or every page would try again; a step gives the reason
        services.store.conversations.update_file(file)
    return file


def mark_if_corrected(services: Services, run: Run, held: Sequence[File]) -> None:
    """Marks a run that has ended if it used a table which was corrected after it took up those files."""
    files = services.store.conversations.files(run.conversation)
    now = {file.id: file for file in files}
    for old in (file for file in held if now.get(file.id, file).corrections != file.corrections):
        with suppress(FootnoteError, OSError):
            runs = [each for each in services.store.runs.of(run.conversation) if each.id == run.id]
            changed, current = _changes(services, old, now[old.id], runs, files)
            for each in runs:
                _bring_up_to_date(services, each, current)
            _mark(services, old, changed, runs, files, CORRECTED)


def _changes(
    services: Services, old: File, new: File, runs: Sequence[Run], files: Sequence[File]
) -> tuple[list[Table], dict[str, Table]]:
    """The tables that now read differently, as they were; and each that steps found on the file's pages, as it is."""
    steps = [step for run in runs for step in run.steps if step.tables_found and step.pages[0].file == old.name]
    known = old.tables or list({table.name: table for step in steps for table in step.tables_found}.values())

    def reading(file: File) -> dict[str, TableFile]:
        pages = sorted({table.pages[0] for table in known if table.pages})
        library = services.library
        found = library.tables(file) if file.kind == "table" else library.page_tables(file, pages, files)
        return {each.table.name: each for each in found}

    if not runs or not known:
        return [], {}
    after, before = reading(new), {}
    if old.corrections != new.corrections and old.reader_version == READER_VERSION:
        before = reading(old)
    changed = [table for table in known if not _is_same(table, before.get(table.name), after.get(table.name))]
    return changed, {name: each.table.but(cells=None) for name, each in after.items() if each.table.pages}


def _is_same(listed: Table, before: TableFile | None, after: TableFile | None) -> bool:
    """Compares the rows; or, since an earlier reader's rows are not kept, what was known of them."""
    from agent.core.frames import open_table

    if after is None or _facts(listed) != _facts(after.table):
        return False
    return before is None or open_table(before.path).equals(open_table(after.path))


def _facts(table: Table) -> object:
    filled = (column for column in table.columns if column.blanks < table.row_count)
    facts = [(each.name, each.type, each.blanks, each.minimum, each.maximum, each.distinct) for each in filled]
    return table.row_count, [column.name for column in table.columns], facts


def _bring_up_to_date(services: Services, run: Run, current: dict[str, Table]) -> None:
    """Gives the steps that found tables on pages those tables' new profiles, which later steps go by."""
    steps = [step.but(tables_found=[current.get(each.name, each) for each in step.tables_found]) for step in run.steps]
    if steps != run.steps:
        services.store.runs.amend(run.but(steps=steps))


def _mark(
    services: Services, file: File, changed: list[Table], runs: Sequence[Run], files: Sequence[File], why: str
) -> None:
    using = {run.id for run in runs_using_tables(file, changed, runs, [each for each in files if each.id != file.id])}
    if not changed or not using:
        return
    services.store.runs.stop(*using)  # A live one still holds the old reading.
    for run in services.store.runs.of(runs[0].conversation):
        if run.id in using:
            services.store.runs.amend(outdated(run, f"{file.name} {why}"))


def outdated(
    run: Run, cause: str, rests_on_it: Callable[[Step], object] = lambda step: step.tables_used, warning: str = ""
) -> Run:
    """The run marked as out of date, with a warning on each step that rests on what changed."""
    warning = warning or f"{cause} after this step ran, so its result may be wrong. Run it again."

    def warned(step: Step) -> Step:
        output = f"{step.output}\nWarning: {warning}"
        return step.but(is_outdated=True, warnings=[*step.warnings, warning], output=output)

    steps = [warned(step) if rests_on_it(step) and not step.is_outdated else step for step in run.steps]
    return run.but(is_outdated=True, label=f"Out of date: {cause} after this answer", steps=steps)
