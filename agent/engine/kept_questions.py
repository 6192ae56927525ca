"""Keeps the questions about a pile of documents when one of them is deleted, and the answers with it."""

from collections.abc import Collection, Sequence

from agent.core.names import holds_any
from agent.core.records import Run
from agent.store import new_id

DELETED = "This answer was deleted with one of its documents. Retry answers from the others, with your corrections."


def questions_to_keep(answers: Sequence[Run], names: Collection[str]) -> list[Run]:
    """Those answers' questions as runs to retry, if they hold a table of several documents.

    `names` are the deleted file's. A question that has one goes with it.
    """
    steps = (step for run in answers for step in run.steps)
    if not any(step.review and step.review.kind == "extracted" and step.pages[1:] for step in steps):
        return []
    return [
        Run(
            id=new_id(),
            conversation=run.conversation,
            question=run.question,
            created=run.created,
            status="stopped",
            error=DELETED,
        )
        for run in answers
        if run.is_prose and not holds_any(run.question, names)
    ]
