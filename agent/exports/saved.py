"""Writes and reads the JSON of `footnote rerun`. It may come from anyone, so reading it trusts nothing."""

import json
from collections import Counter
from functools import cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import SchemaValidator

from agent.core.errors import UserError
from agent.core.records import Run, SavedConversation
from agent.core.records.routines import Assumption
from agent.core.upgrades import without_subtotal_filters
from agent.exports.content import ExportContent

FORMAT = SavedConversation.model_fields["format"].default
MAX_MB = 100
MAX_STEPS = 10_000
EXPORT_AGAIN = "Export the conversation again, as .json."


def write(content: ExportContent) -> bytes:
    saved = content.saved
    if earlier := content.earlier_steps:
        # Without the steps that it builds on, a single answer could not be run again.
        earlier_steps = Run(
            id="earlier",
            conversation=saved.runs[0].conversation,
            question="Earlier steps",
            created=saved.runs[0].created,
            kind="command",
            status="done",
            label="Steps of earlier answers",
            steps=list(earlier),
        )
        saved = saved.but(runs=[earlier_steps, *saved.runs])
    data = saved.but(assumptions=_assumptions_of_own_steps(saved)).model_dump_json().encode()
    if len(data) > MAX_MB * 2**20:
        raise UserError(f"This conversation is over {MAX_MB} MB, too large to run again. Export one answer at a time.")
    return data


def _assumptions_of_own_steps(saved: SavedConversation) -> dict[int, list[Assumption]] | None:
    """Those of the exported steps, with no label from the result of any other."""
    own = {step.number for run in saved.runs for step in run.steps}
    return saved.assumptions and {
        number: [each if each.step in (None, *own) else each.but(measure="", column="") for each in some]
        for number, some in saved.assumptions.items()
        if number in own
    }


def load_saved(data: bytes) -> SavedConversation:
    if len(data) > MAX_MB * 2**20:
        raise UserError(f"A saved conversation can be {MAX_MB} MB at most. Export one answer at a time.")
    try:
        fields = json.loads(data)
        fields = without_subtotal_filters(fields) if b"is_subtotal" in data else fields
    except (ValueError, RecursionError) as error:
        raise UserError(f"This is not a saved conversation: it is not JSON, or is damaged. {EXPORT_AGAIN}") from error
    _check_format(fields.get("format") if isinstance(fields, dict) else None)
    try:
        # Through JSON again, since pydantic's parser refuses deep nesting and text that cannot be stored.
        saved = _validator().validate_json(json.dumps(fields))
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        place = ".".join(map(str, first["loc"]))[:80] or "its text"
        raise UserError(f"This saved conversation is damaged at {place}: {first['msg']}. {EXPORT_AGAIN}") from error
    _check_steps(saved)
    return saved


@cache
def _validator() -> SchemaValidator:
    """A validator that stops at the first error. Listing them all can take a thousand times the file's size."""
    return SchemaValidator(_failing_fast(SavedConversation.__pydantic_core_schema__), _use_prebuilt=False)


def _failing_fast(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_failing_fast(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    parts = {key: _failing_fast(part) for key, part in schema.items()}
    return {**parts, "fail_fast": True} if schema.get("type") in ("list", "dict") else parts


def _check_format(version: object) -> None:
    if not isinstance(version, int):
        raise UserError(f"This JSON is not a saved conversation: it has no format version. {EXPORT_AGAIN}")
    if version > FORMAT:
        raise UserError(
            f"This conversation was saved by a newer Footnote (format {version}; this one reads {FORMAT}). "
            "Upgrade Footnote to open it."
        )


def _check_steps(saved: SavedConversation) -> None:
    """Refuses step numbers and cell addresses that could not be looked up."""
    steps = [step for run in saved.runs for step in run.steps]
    if len(steps) > MAX_STEPS:
        raise UserError(f"A saved conversation can hold {MAX_STEPS:,} steps at most. Export one answer at a time.")
    uses = Counter(step.number for step in steps)
    for step in steps:
        if uses[step.number] > 1 or not 0 < step.number < 2**31:
            raise _damaged(f"step {step.number} is numbered wrongly")
        for grid in step.grids:
            width = len(grid.columns)
            if not 0 <= grid.label_columns <= width or any(len(row) != width for row in grid.rows):
                raise _damaged(f"a table in step {step.number} does not fit its columns")
    grids = {(step.number, index): grid for step in steps for index, grid in enumerate(step.grids)}
    for figure in (figure for run in saved.runs for figure in run.figures):
        if (cell := figure.cell) and figure.step and figure.step in uses:
            cited = grids.get((figure.step, cell.grid))
            if not (cited and 0 <= cell.row < len(cited.rows) and 0 <= cell.column < len(cited.columns)):
                raise _damaged(f"a figure cites a cell that step {figure.step} does not have")


def _damaged(cause: str) -> UserError:
    return UserError(f"This saved conversation is damaged: {cause}. {EXPORT_AGAIN}")
