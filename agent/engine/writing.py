"""A conversation's write-up: its outline as it stands, and the user's changes to it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agent.core.display.units import Units
from agent.core.errors import UserError
from agent.core.records import Run, SavedConversation, Step
from agent.core.records.write_ups import Section, Wording, WriteUp
from agent.engine.carrying import carry_write_up, refreshed
from agent.engine.rewording import Tracer
from agent.engine.services import Services
from agent.exports.outline import Exhibit, Outline, Part, Text, asks_for_a_file, concerns, outline_of
from agent.tools.doubts import marked_figures

if TYPE_CHECKING:
    from agent.engine.engine import Engine

__all__ = ["Exhibit", "Outline", "Part", "Text", "Writing", "asks_for_a_file", "carry_write_up", "concerns"]

TEXT_CHARACTERS, TITLE_CHARACTERS = 50_000, 200


def traced_outline(services: Services, saved: SavedConversation, owner: str, only: Run | None = None) -> Outline:
    """The outline, with whatever the user typed traced afresh."""
    workspace = services.workspace(saved.files, saved.runs, owner)
    tracer = Tracer(saved, workspace)

    def trace(wording: Wording, run: Run | None) -> Text:
        if wording.earlier is not None:
            text = refreshed(wording, run, saved, tracer)
        else:
            text = Text(wording.text, tracer.figures_in(wording.text, run))
        return replace(text, figures=marked_figures(text.figures, workspace))

    return outline_of(saved, trace, only)


class Writing:
    """Each change is made to the write-up as it is stored now, so two tabs do not undo each other's."""

    def __init__(self, engine: "Engine", conversation: str) -> None:
        self._engine, self._store = engine, engine.services.store.write_ups
        self._conversation = engine.conversation(conversation).id

    def choices(self) -> WriteUp:
        return self._store.get(self._conversation)

    def outline(self, run: str | None = None) -> Outline:
        saved = self._engine.saved(self._conversation)
        only = next((each for each in saved.runs if each.id == run), None)
        return traced_outline(self._engine.services, saved, self._engine.owner, only)

    def units(self, part: Part, step: Step) -> Units:
        return Units(step, part.run.steps, part.figures, self._engine.files.of(self._conversation))

    def set_title(self, text: str | None) -> None:
        self._change(lambda each: each.but(title=_title(text)))

    def set_summary(self, text: str | None) -> None:
        self._change(lambda each: each.but(summary=_wording(text) if text and text.strip() else None))

    def set_to(self, name: str) -> None:
        self._change(lambda each: each.but(to=_wording(name, TITLE_CHARACTERS).text))

    def set_author(self, name: str) -> None:
        self._change(lambda each: each.but(author=_wording(name, TITLE_CHARACTERS).text))

    def include(self, run: str, is_included: bool) -> None:
        self._change_section(run, lambda each: {"is_included": is_included})

    def set_heading(self, run: str, text: str | None) -> None:
        self._change_section(run, lambda each: {"heading": _title(text)})

    def set_text(self, run: str, text: str | None) -> None:
        """None goes back to the answer's own words."""
        self._change_section(run, lambda each: {"text": None if text is None else _wording(text)})

    def show(self, run: str, exhibit: str, is_shown: bool) -> None:
        self._change_section(run, lambda each: {"shown": each.shown | {exhibit: is_shown}})

    def set_exhibit_title(self, run: str, exhibit: str, text: str | None) -> None:
        def change(section: Section) -> dict[str, Any]:
            return {"titles": {key: each for key, each in (section.titles | {exhibit: _title(text)}).items() if each}}

        self._change_section(run, change)

    def move(self, run: str, places: int) -> None:
        order = _moved([part.run.id for part in self._parts()], run, places)
        self._change(lambda each: _in_order(each, order))

    def move_exhibit(self, run: str, exhibit: str, places: int) -> None:
        keys = [each.key for part in self._parts() if part.run.id == run for each in part.exhibits]
        self._change_section(run, lambda each: {"order": _moved(keys, exhibit, places)})

    def _parts(self) -> list[Part]:
        return outline_of(self._engine.saved(self._conversation)).parts

    def _change(self, change: Callable[[WriteUp], WriteUp]) -> None:
        self._store.save(self._conversation, change(self.choices()))

    def _change_section(self, run: str, change: Callable[[Section], dict[str, Any]]) -> None:
        whole = _in_order(self.choices(), [part.run.id for part in self._parts()])
        sections = [each.but(**change(each)) if each.run == run else each for each in whole.sections]
        self._store.save(self._conversation, whole.but(sections=sections))


def _in_order(write_up: WriteUp, runs: list[str]) -> WriteUp:
    """With a section for each of those runs. One whose run is being retried keeps its own."""
    own = {each.run: each for each in write_up.sections}
    return write_up.but(sections=[own.get(run) or Section(run=run) for run in dict.fromkeys([*runs, *own])])


def _moved(order: list[str], which: str, places: int) -> list[str]:
    rest = [each for each in order if each != which]
    if which in order:
        rest.insert(max(order.index(which) + places, 0), which)
    return rest


def _title(text: str | None) -> Wording | None:
    """An empty title goes back to the one that Footnote gave."""
    return _wording(" ".join(text.split()), TITLE_CHARACTERS) if text and text.strip() else None


def _wording(text: str, most: int = TEXT_CHARACTERS) -> Wording:
    if len(text) > most:
        raise UserError(f"That has {len(text):,} characters, and the limit is {most:,}. Shorten it.")
    return Wording(text=text.replace("\r\n", "\n").strip().encode(errors="replace").decode())
