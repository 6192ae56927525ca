"""The front ends' way to workings: one owner's conversation, and the JSON of a figure with its workings."""

from typing import Self

from agent.core.errors import NotFoundError
from agent.core.records import Figure, Working
from agent.engine.engine import Engine
from agent.engine.workings import Found, Workings


class FigureJson(Figure, frozen=True):
    workings: Working | None = None
    no_workings: str | None = None  # why there are none

    @classmethod
    def of(cls, figure: Figure, found: Found) -> Self:
        return cls(**dict(figure), workings=found.working, no_workings=None if found.working else found.reason)


def workings_in(engine: Engine, conversation: str) -> Workings:
    services, found = engine.services, engine.conversation(conversation)
    workspace = services.workspace(engine.files.of(found.id), services.store.runs.outlines(found.id), engine.owner)
    return Workings(services, workspace, is_approved=found.code_approved)


def explain_figure(engine: Engine, run: str, number: int) -> FigureJson:
    """One figure of an answer, counted from 1."""
    answer = engine.run(run)
    if not 0 < number <= len(answer.figures):
        raise NotFoundError(f"That answer has no figure {number}. It has {len(answer.figures)}, counted from 1.")
    figure = answer.figures[number - 1]
    return FigureJson.of(figure, *workings_in(engine, answer.conversation).of_figures([figure]))
