"""The dialog that runs a conversation's steps again: new files, what they are for, and what changes this time."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from agent.core.display.wording import counted, first_few
from agent.core.records import File, SavedConversation
from agent.core.records.routines import ColumnQuestion, Setting
from agent.engine import Engine
from agent.engine.pairing import Pairing, Series, pair_files, propose, why_spare
from agent.engine.reruns import Choices
from agent.ui import held_files, tab, uploads
from agent.ui.session import Session, go_to
from agent.ui.text import explained, plain
from agent.ui.uploads import Upload

SAME_FILE = "The same file"
MOST_NAMED = 4


def _close() -> None:
    tab.close_dialog()
    held_files.release()


@st.dialog("Run again on new files", width="medium", on_dismiss=_close)
def offer(
    session: Session, saved: SavedConversation, own_files: Sequence[File] = (), dropped: Sequence[Upload] = ()
) -> None:
    """`own_files` are the old files, if they can be used again. `dropped` are new ones that opened the dialog."""
    engine = session.engine
    st.caption("Every step runs again, and each figure is shown old beside new.")
    if dropped:
        st.markdown(f"New: {plain(_file_names([upload.name for upload in dropped]))}")
    given = [*dropped, *uploads.area("More files" if dropped else "New files", "new-files", accept_multiple_files=True)]
    new, is_all_read = held_files.read(engine, given)
    with explained():
        saved = held_files.once(saved, engine.reruns.prepared)
        pairing = _pairing(saved, new, own_files)
        needs_files = any(not file.source for file in saved.files) and not (pairing.pairs or pairing.added)
        choices = Choices(added=pairing.added, routine=_routine(engine, saved) if own_files else "")
        is_answered = True
        if not needs_files:
            choices, is_answered = _asked(engine, saved, pairing, choices)
        is_ready = is_all_read and is_answered and not (needs_files or pairing.spare)
        if st.button("Run the steps", type="primary", disabled=not is_ready):
            runs = engine.rerun(saved, pairing.pairs, choices, attended=True)
            _close()
            go_to(runs[0].conversation)


def setting_fields(settings: Sequence[Setting], key: str) -> dict[str, str]:
    """A field for each setting. Returns those that the user changed, or saw a proposal for."""
    given: dict[str, str] = {}
    with st.grid(2, min_column_width=200, gap="small"):
        for each in settings:
            with st.container(gap="xxsmall"):
                own_key = f"{key}-{each.name}-{each.proposal}"
                value = st.text_input(plain(each.name), each.proposal or each.value, key=own_key)
                was = f" Was {each.value}. The new files suggest {each.proposal}." if each.proposal else ""
                st.caption(plain(f"In step {', '.join(map(str, each.steps))}.{was}"))
            given |= {each.name: value} if each.proposal or value != each.value else {}
    return given


def _routine(engine: Engine, saved: SavedConversation) -> str:
    ids = {run.conversation for run in saved.runs}
    return next((each.name for each in engine.routines.all() if ids & {run.id for run in each.runs}), "")


def _pairing(saved: SavedConversation, new: Sequence[File], kept: Sequence[File]) -> Pairing:
    """Shows where each new file goes, and lets the user change that."""
    proposed = propose(saved, new, kept)
    in_series = {file.name for series in proposed.series for file in series.files}
    singles = [file for file in saved.files if not file.source and file.name not in in_series]
    chosen = {file.name: _choose(file, proposed.pairs.get(file.name), new, kept) for file in singles}
    pairing = propose(saved, new, kept, chosen, _joins)
    for series in pairing.series:
        old = plain(_file_names([file.name for file in series.files]))
        if series.new and not all(file in kept for file in series.files):
            st.caption(f"{old}: replaced by {plain(_file_names([file.name for file in series.new]))}.")
        elif len(series.new) > len(series.reissued) > 0:
            st.caption(f"{plain(_file_names(list(series.reissued)))}: replaced by the new version.")
        elif not series.new:
            st.caption(f"{old}: {'used again' if series.is_joined else 'not here'}. Add any number.")
    in_series = {file.id for series in pairing.series for file in series.new}
    if others := [file.name for file in pairing.added if file.id not in in_series]:
        st.caption(f"Added to the others: {plain(_file_names(others))}")
    for file in (file for file in new if file.tables and not any(table.row_count for table in file.tables)):
        st.warning(f"{plain(file.name)} has a header, but no rows.", icon=":material/warning:")
    for file in pairing.spare:
        st.error(f"{plain(why_spare(saved, file))} Take it out to go on.", icon=":material/error:")
    return pairing


def _choose(old: File, default: File | None, new: Sequence[File], kept: Sequence[File]) -> File | None:
    choices = {f"New: {file.name}": file for file in new if pair_files([old], [file])}
    for file in (file for file in kept if file.name == old.name or file == default):
        choices[SAME_FILE if file.name == old.name else f"From last time: {file.name}"] = file
    index = next((place for place, file in enumerate(choices.values()) if default and file.id == default.id), None)
    chosen = st.selectbox(f"In place of {plain(old.name)}", list(choices), index, placeholder="Add a file")
    return choices[chosen] if chosen else None


def _joins(series: Series) -> bool:
    old, new = counted(len(series.files), "file"), _file_names([file.name for file in series.new])
    ways = [f"Add to the {old} of last time", f"Replace the {old} of last time"]
    if len(series.reissued) == len(series.new):
        ways[0] = f"In place of {plain(_file_names(list(series.reissued)))}, and keep the others"
    key = f"joins-{series.files[0].name}-{len(series.new)}"
    return st.radio(plain(new), ways, int(not series.is_joined), key=key, horizontal=True) == ways[0]


def _asked(engine: Engine, saved: SavedConversation, pairing: Pairing, choices: Choices) -> tuple[Choices, bool]:
    """The choices with the user's answers and settings, and whether every question has its answer."""
    preview = engine.reruns.preview(saved, pairing.pairs, choices)
    answers = [(each, _answer(each)) for each in preview.questions]
    same = {answer: each.missing for each, answer in answers if answer}
    choices = replace(
        choices, same_columns=same, absent_columns=[each.missing for each, answer in answers if answer == ""]
    )
    preview = engine.reruns.preview(saved, pairing.pairs, choices) if same else preview
    for overlap in preview.overlaps:
        st.warning(plain(overlap), icon=":material/warning:")
    settings = setting_fields(preview.settings, "setting") if preview.settings else {}
    if preview.needing_model:
        steps = plain(first_few([f"“{title}”" for title in preview.needing_model], MOST_NAMED))
        st.info(f"{steps} will send the model whatever input is new.", icon=":material/send:")
    return replace(choices, settings=settings), all(answer is not None for _, answer in answers)


def _answer(question: ColumnQuestion) -> str | None:
    """The column that is the missing one; "" if none is; None until the user says."""
    first, *others = question.candidates or [""]
    answers = {"Yes": first} | {f"No, {plain(name)} is": name for name in others[:3]} | ({"No": ""} if first else {})
    key = f"column-{question.files[0]}-{question.missing}"
    chosen = st.radio(plain(question.text), list(answers), None, key=key, horizontal=True)
    return answers[chosen] if chosen else None


def _file_names(names: Sequence[str]) -> str:
    return f"{len(names)} files, {names[0]} to {names[-1]}" if names[MOST_NAMED:] else ", ".join(names)
