"""The tags that fence text off as data for the model, and a step's output without them, for people."""

from agent.core.records import Outcome, PageRef

CLOSING_TAG = "</page>"


def opening_tag(page: PageRef) -> str:
    return f"<page file={page.file!r} number={page.page}>"


def without_closing_tags(text: str) -> str:
    """The text, unable to close a tag that fences it off."""
    return text.replace("</", "< /")


def shown_output(step: Outcome) -> str:
    """The step's output, with each page under its name."""
    headings = {opening_tag(page): f"[{page.file}, page {page.page}]" for page in step.passages}
    if not headings:
        return step.output
    return "\n".join(headings.get(line, line) for line in step.output.split("\n") if line != CLOSING_TAG)
