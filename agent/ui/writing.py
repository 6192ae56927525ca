"""The editor of a write-up. Each change is saved as it is made, and whatever was typed is traced."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from agent.core.display.markup import ANSWER_CSS, describe, render_answer, tally, worst_state
from agent.core.display.wording import counted
from agent.engine.writing import TEXT_CHARACTERS, TITLE_CHARACTERS, Exhibit, Outline, Part, Text, Writing
from agent.ui import results
from agent.ui.tables import part as macro
from agent.ui.text import explain, plain

QUIET: dict[str, Any] = {"type": "tertiary", "size": "small"}
SUMMARY_HINT = "Optional. It opens the memo and the slides, and its figures are traced too."


def show(writing: Writing, outline: Outline) -> None:
    choices = writing.choices()
    _line("Title", outline.title, "title", writing.set_title)
    _flags(outline.title, "title", writing.set_title)
    for column, (label, name, save) in zip(
        st.columns(2), [("To", choices.to, writing.set_to), ("From", choices.author, writing.set_author)], strict=True
    ):
        with column:
            _line(label, Text(name), label, save)
    _box("Summary", outline.summary, "summary", writing.set_summary, placeholder=SUMMARY_HINT)
    if outline.summary.figures:
        _tally(outline.summary)
    _flags(outline.summary, "summary", writing.set_summary)
    for place, part in enumerate(outline.parts):
        with st.container(border=True, key=f"part-{part.run.id}", gap="xsmall"):
            _part(writing, part, place, len(outline.parts))


def _part(writing: Writing, part: Part, place: int, count: int) -> None:
    run, name = part.run.id, plain(part.heading.text[:80])
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        _tick(f"Include {name}", part.is_included, f"include-{run}", partial(writing.include, run))
        if part.is_included:
            save = partial(writing.set_heading, run)
            _line("Heading", part.heading, f"heading-{run}", save, label_visibility="collapsed")
        else:
            st.caption(plain(part.heading.text[:200]), width="stretch")
        _arrows(name, run, place, count, partial(writing.move, run))
    if not part.is_included:
        return
    _flags(part.heading, f"heading-{run}", partial(writing.set_heading, run))
    _wording(writing, part)
    for at, exhibit in enumerate(part.exhibits):
        _exhibit(writing, part, exhibit, at)


def _wording(writing: Writing, part: Part) -> None:
    run, body = part.run.id, part.body
    save, editing = partial(writing.set_text, run), f"editing-{run}"
    with st.container():
        if st.session_state.get(editing):
            _box("Wording", body, f"text-{run}", save, label_visibility="collapsed")
        elif body.is_markdown:
            st.html(f'<div class="answer" inert>{render_answer(body.text, body.figures)}</div>')
        elif body.text:
            st.text(body.text[:2000])
    with st.container(horizontal=True, vertical_alignment="center"):
        is_editing = bool(st.session_state.get(editing))
        label, icon = ("Done", ":material/check:") if is_editing else ("Edit the wording", ":material/edit:")
        toggle = partial(st.session_state.__setitem__, editing, not is_editing)
        st.button(label, f"edit-{run}", icon=icon, on_click=toggle, **QUIET)
        if body.is_edited:
            st.button(
                "Restore the answer", f"restore-{run}", icon=":material/undo:", on_click=save, args=[None], **QUIET
            )
        if body.figures:
            _tally(body)
    with st.container():
        _flags(body, f"text-{run}", save)


def _exhibit(writing: Writing, part: Part, exhibit: Exhibit, place: int) -> None:
    run, step, key = part.run.id, exhibit.step, f"{part.run.id}-{exhibit.key}"
    name, is_chart = plain(exhibit.title.text[:80]), exhibit.kind == "chart"
    save = partial(writing.set_exhibit_title, run, exhibit.key)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        _tick(
            f"Show the {exhibit.kind} {name}", exhibit.is_shown, f"show-{key}", partial(writing.show, run, exhibit.key)
        )
        icon = ":material/bar_chart:" if is_chart else ":material/table:"
        looks = {"label_visibility": "collapsed", "icon": icon, "disabled": not exhibit.is_shown}
        _line(f"Title of the {exhibit.kind}", exhibit.title, f"title-{key}", save, **looks)
        size = "Chart" if is_chart else counted(step.grids[exhibit.position].row_count, "row")
        is_open = bool(st.session_state.get(f"open-{key}"))
        toggle = partial(st.session_state.__setitem__, f"open-{key}", not is_open)
        st.button(
            size, f"look-{key}", icon=f":material/visibility{'_off' * is_open}:", on_click=toggle, width=96, **QUIET
        )
        _arrows(name, key, place, len(part.exhibits), partial(writing.move_exhibit, run, exhibit.key))
    _flags(exhibit.title, f"title-{key}", save)
    if is_open:
        units = writing.units(part, step)
        if is_chart:
            results.chart(step, exhibit.position, units, f"chart-{key}", exhibit.title.text)
        else:
            st.html(macro("table")(step.grids[exhibit.position], styles=units.of_grid(exhibit.position)))


def _flags(text: Text, key: str, save: Callable[[str | None], None]) -> None:
    """Says which figures have no source, and offers words from the last run that may no longer be true."""
    if problems := [plain(f"{each.text}: {describe(each)}") for each in text.figures if not each.traced]:
        say = st.warning if worst_state(text.figures) == "unchecked" else st.error
        say("\n\n".join(problems), icon=":material/report:")
    if held := text.held_back:
        st.info(f"{plain(held.doubt)}\n\n“{plain(held.text)}”", icon=":material/history:")
        with st.container(horizontal=True):
            st.button("Use these words", f"accept-{key}", on_click=save, args=[held.text], size="small")
            st.button("Discard them", f"discard-{key}", on_click=save, args=[None], **QUIET)


def _tally(text: Text) -> None:
    colour: Any = {"unchecked": "orange", "unsourced": "red", "given": "gray"}.get(worst_state(text.figures), "green")
    st.badge(tally(text.figures), color=colour)


def _arrows(name: str, key: str, place: int, count: int, move: Callable[[int], None]) -> None:
    for way, places, is_end in (("up", -1, place == 0), ("down", 1, place == count - 1)) if count > 1 else ():
        icon = f":material/arrow_{way}ward:"
        st.button(
            f"Move {name} {way}", f"move-{way}-{key}", icon=icon, on_click=move, args=[places], disabled=is_end, **QUIET
        )


def _line(label: str, text: Text, key: str, save: Callable[[str], None], **looks: Any) -> None:
    st.text_input(label, **_saving(key, text.text[:TITLE_CHARACTERS], save), **looks)


def _box(label: str, text: Text, key: str, save: Callable[[str], None], **looks: Any) -> None:
    st.text_area(label, height="content", **_saving(key, text.text[:TEXT_CHARACTERS], save), **looks)


def _tick(label: str, is_ticked: bool, key: str, save: Callable[[bool], None]) -> None:
    st.checkbox(label, label_visibility="collapsed", **_saving(key, is_ticked, save))


def _saving(name: str, value: object, save: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments for an input that shows what is stored, and stores what is entered."""
    key, refused = f"write-up-{name}", st.session_state.setdefault("write-up-refused", set())
    # It is set only when it differs, or a redraw would wipe out what is being typed. What was refused stays.
    if is_behind := st.session_state.get(key, value) != value and key not in refused:
        st.session_state[key] = value

    def store() -> None:
        try:
            save(st.session_state[key])
            refused.discard(key)
        except Exception as error:
            refused.add(key)
            st.toast(plain(f"That was not saved. {explain(error)}"), icon=":material/error:", duration="long")

    return {"key": key, "on_change": store} | ({} if is_behind else {"value": value})


def add_styles() -> None:
    st.html(f"<style>{ANSWER_CSS}</style>")
