"""What the drawer is open on. It is kept in the tab's state, so that it outlasts a redraw of the page."""

from dataclasses import dataclass, field
from typing import Any, NoReturn

import streamlit as st

from agent.core.records import CellAddress, Figure, PageRef, Run

KEY = "drawer"


@dataclass
class Opened:
    """A figure, a step's result with perhaps one of its cells, or a page."""

    run: Run
    figure: Figure | None = None
    step: int | None = None
    grid: int = 0
    cell: CellAddress | None = None
    page: PageRef | None = None
    is_approved: bool = False
    memory: dict[Any, Any] = field(default_factory=dict)  # the workings, and where each table or document is turned to


def open_drawer(opened: Opened) -> NoReturn:
    st.session_state[KEY] = opened
    st.rerun()


def currently_open() -> Opened | None:
    return st.session_state.get(KEY)


def close_drawer() -> None:
    st.session_state.pop(KEY, None)
