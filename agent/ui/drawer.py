"""The drawer that shows where a figure or a cell came from: its workings, its cell or page, and then its code."""

import streamlit as st

from agent.core.display.markup import describe
from agent.core.errors import NotFoundError
from agent.core.records import CellAddress, Step
from agent.engine import Engine
from agent.engine.explaining import workings_in
from agent.engine.workings import Found
from agent.ui import steps
from agent.ui.opening import Opened, close_drawer, currently_open
from agent.ui.text import explained, plain
from agent.ui.viewer import turn_pages

WIDTH = 680
REVIEW_WIDTH = 1500


def show(engine: Engine, conversation: str | None) -> None:
    """Draws the drawer, if it is open on this conversation."""
    if (opened := currently_open()) and opened.run.conversation == conversation:
        step = next(
            (step for step in opened.run.steps if step.number == opened.step), opened.memory.get(steps.REVIEWED)
        )
        if step and step.review and not opened.figure:
            from agent.ui import review

            st.dialog("Review", width=REVIEW_WIDTH, on_dismiss=close_drawer)(review.show)(engine, opened, step)
            return
        title = "Page" if opened.page else "Where this came from"
        st.dialog(title, width=WIDTH, position="right", on_dismiss=close_drawer)(_contents)(engine, opened)
    else:
        close_drawer()


def _contents(engine: Engine, opened: Opened) -> None:
    with st.container(key="source"), explained():
        if opened.page:
            turn_pages(engine, opened, opened.page.file, opened.page.page)
            return
        figure, number = opened.figure, opened.figure.step if opened.figure else opened.step
        with st.container(), explained():
            _workings(engine, opened)
        places = (
            {(each.file, each.page, each.words, each.line): each for each in figure.with_operands} if figure else {}
        )
        for cited in places.values():
            if cited.file and cited.page:
                turn_pages(engine, opened, cited.file, cited.page, cited=cited)
        if number:
            step = engine.step(opened.run.conversation, number)
            st.markdown(f"**Step {step.number}: {plain(step.title)}**")
            _results(engine, opened, step)
            steps.workings(step)
            found = opened.memory.get("found")
            if (
                figure
                and not any(each.page for each in figure.with_operands)
                and step.pages
                and not step.review
                and not (found and found.working and not found.working.lost)
            ):
                turn_pages(engine, opened, step.pages[0].file, step.pages[0].page)  # No row says which page.


def _workings(engine: Engine, opened: Opened) -> None:
    from agent.ui import workings

    figure = opened.figure
    if not (figure or opened.cell):
        st.caption("Click a cell to see the rows behind it.")
        return
    if "found" not in opened.memory and (found := _find(engine, opened)):
        opened.memory["found"] = found
    found = opened.memory.get("found")
    if found and found.working:
        if figure and figure.awaits_review:
            st.warning(plain(figure.problem), icon=":material/help:")
        workings.show(engine, opened, found.working)
        return
    if figure:
        st.markdown(f"**{plain(figure.text)}**")
        (st.markdown if figure.traced else st.error)(plain(describe(figure)))
    if found and (not figure or figure.basis in ("result", "formula")):
        st.caption(plain(found.reason))


def _find(engine: Engine, opened: Opened) -> Found | None:
    """The workings; or, if their code must be approved first, None and the request."""
    workings, figure = workings_in(engine, opened.run.conversation), opened.figure
    workings.is_approved |= opened.is_approved
    if unapproved := workings.unapproved_for([figure]) if figure else workings.unapproved(opened.step or 0):
        st.warning(_caution(unapproved), icon=":material/gpp_maybe:")
        for step in unapproved[:-1]:
            steps.workings(step)
        st.button("Run it again for the workings", on_click=setattr, args=(opened, "is_approved", True))
        return None
    with st.spinner("Following it back to its rows"):
        if figure:
            return workings.of_figures([figure])[0]
        assert opened.step and opened.cell
        return workings.of_cell(opened.step, opened.cell)


def _caution(unapproved: list[Step]) -> str:
    numbers = ", ".join(str(step.number) for step in unapproved)
    return (
        f"Finding the workings runs the code of step {numbers} again. Code cannot be confined where Footnote runs, "
        "so it could read any file there or reach the network. Read it first."
    )


def _results(engine: Engine, opened: Opened, step: Step) -> None:
    """Draws each result that holds the figure or an operand, with those cells marked. Any cell can be clicked."""
    from agent.ui import paging

    cited: dict[tuple[int, int], list[tuple[int, int]]] = {} if opened.figure else {(step.number, opened.grid): []}
    cells = [(each.step, each.cell) for each in opened.figure.with_operands] if opened.figure else []
    for number, cell in cells or [(opened.step, opened.cell)]:
        if number and cell:
            cited.setdefault((number, cell.grid), []).append((cell.row, cell.column))
    for (number, position), places in cited.items():
        holder = step if number == step.number else engine.step(opened.run.conversation, number)
        if position >= len(holder.grids):
            raise NotFoundError("That result is no longer here.")
        if holder.grids[position].role == "filled":  # Its labels are code, which is shown below.
            continue
        if clicked := paging.result(engine, opened, holder, position, places):
            turned = {key: value for key, value in opened.memory.items() if key == ("result", number, position)}
            opened.figure, opened.step, opened.grid, opened.memory = None, number, position, turned
            opened.cell = CellAddress(grid=position, row=clicked[0], column=clicked[1])
            st.rerun(scope="fragment")
