"""Where the vision model and local OCR read a number differently."""

import re
from difflib import SequenceMatcher

from agent.core.notation.amounts import Amount, find_amounts
from agent.footnotes.pages import PageMatch
from agent.footnotes.words import stems


def other_reading(match: PageMatch) -> str | None:
    """What local OCR read in this number's place, if it differs. A number that OCR simply missed is no dispute."""
    passage = match.page.passage
    if not passage.second_reading:
        return None
    ours = _digits(match.amount)
    seen = {_digits(amount) for amount in find_amounts(passage.text)}
    line = match.page.line(match.amount.start, match.amount.end).casefold()
    rivals = []
    for other_line in passage.second_reading.splitlines():
        for amount in find_amounts(other_line):
            if _digits(amount) == ours:
                return None
            if _digits(amount) not in seen:
                same_line = _likeness(line, other_line.casefold())
                if _likeness(ours, _digits(amount)) >= 0.66 or (same_line >= 0.7 and _shares_words(line, other_line)):
                    rivals.append((same_line, amount.text))
    return max(rivals)[1] if rivals else None


def _digits(amount: Amount) -> str:
    """OCR confuses commas and points, so only digits are compared."""
    return re.sub(r"\D", "", amount.digits)


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _shares_words(one: str, other: str) -> bool:
    return bool(stems(one) & stems(other))
