"""Holds a figure that is written without a sign to the direction that its wording gives it."""

import re
from functools import lru_cache

from agent.core.answer_template import WITHOUT_SIGN
from agent.core.notation.dates import YEAR
from agent.footnotes.axes import Place
from agent.footnotes.claims import Claim
from agent.footnotes.matrices import Matrix

_FALL = (
    r"f[ae]ll(?:s|en|ing)?|drop\w*|declin\w+|decreas\w+|dip\w*|down|shr[aiu]nk\w*|slip\w*|slid|loss(?:es)?|los[et]s?"
    r"|losing|▼|↓|sank|fiel\w*|verlust\w*|rückgang|baiss\w+|perte|recul\w*|ca[iyí]\w*|p[ée]rdida|queda|perdita"
)
_BELOW = (
    r"lower\w*|less|fewer|below|under\w*|behind|short\w*|trail\w*|lag\w*|negative|minus|deficit|reduc\w+|cuts?|back"
    r"|worse|smaller|cheaper|miss\w*|eas\w+|overdrawn|red|sav\w+|left|unspent|weniger|unter|moins|menos"
)
# Money out, and distances, are spoken of without their sign.
_UNSIGNED = (
    r"spen[dt]\w*|paid|pay\w*|cost\w*|expens\w+|debit\w*|withdr\w+|fees?|charge\w*|ow[ei]\w*|refund\w*|outflow\w*|out"
    r"|outgoing\w*|credit notes?|gap|differ\w*|apart|discrepanc\w+|(?:un)?favou?rabl[ey]|adverse"
)
_RISE = r"gr[eo]w\w*|rose|ris\w+|increas\w+|climb\w*|jump\w*|up|gain\w*|profit\w*|surplus|▲|↑|stieg|gewinn|beneficio"
_ABOVE = r"higher|more|above|over(?=\s(?:\w+\s)?(?:budget|plan|target|forecast|by)\b)|oversp\w+|ahead|better|earn\w+"
_DIRECTION = re.compile(
    rf"(?i)(?<!\w)(?:(?P<fall>{_FALL})|(?P<below>{_BELOW})|(?P<unsigned>{_UNSIGNED})|(?P<rise>{_RISE})"
    rf"|(?P<above>{_ABOVE}))(?!\w)(?!\s(?:to|from)\b)"
)
_ASIDE = re.compile(r"\)|\s\([^()]{1,20}\)")  # "$5 (2%) under budget"
_ATTACHED = re.compile(r"(?i)\W*(?:(?:by|of|is|was|a|um|de)\W+)?")
_HAS_DIRECTION = re.compile(r"(?i)growth|profit|variance|(?<![a-z])(?:change|yoy|mom|qoq|net)(?![a-z]{2})")
_SIDE = r"(?:(?P<over>over|above|exceeded)|under|below)[ -](?:the |its |their )?(?P<plan>budget|plan|target|forecast)"
_SIDE_AFTER = re.compile(rf"(?i)(?:{_ASIDE.pattern})? {_SIDE}\b")
_SIDE_BEFORE = re.compile(rf"(?i)\b(?:{_SIDE}|(?:(?P<overspent>over)|under)-?spen[td]) (?:by|of) $")
_PLAN = re.compile(r"(?i)budget|(?<![a-z])plan|target|forecast")
_ACTUAL = re.compile(r"(?i)actual|spen[dt]|amount|cost|expense|revenue|sales")
_OPENS_A_LOSS = re.compile(r"(?i)(?:^|\b(?:of|is|was|are|were) )\($")  # no aside opens after these words


def sign_problem(claim: Claim, matrix: Matrix, place: Place, *, is_on_page: bool = False) -> str | None:
    """What is wrong, in words that the cell's own reading will follow. A page brackets its outflows too."""
    value, label, text = matrix.value(place) or 0, matrix.label(place), claim.sentence.text
    if claim.amount.sign or not value:
        return None
    if (side := _side_of_plan(claim, matrix, place)) is not None:
        return side or None
    lowest, highest = matrix.extremes(place[1])
    if _OPENS_A_LOSS.search(text, 0, claim.amount.start) and text.startswith(")", claim.amount.end):
        has_own_convention = is_on_page or re.search(r"(?i)adverse|favou?rable", text)
        return "Brackets mean a negative amount" if value > 0 > lowest and not has_own_convention else None
    word, is_attached = _direction(claim)
    if word and matrix.is_filled and word[0].casefold() in matrix.text.casefold().split():
        return None  # The code chose the word.
    kind = word.lastgroup if word else None
    has_direction = bool(
        _HAS_DIRECTION.search(label)
        or (lowest < 0 < highest and not matrix.is_a_list)
        or ("pct_change" in matrix.code and claim.amount.percent)
    )
    if value > 0:
        # A plain difference may have been taken either way round, so "5 lower" passes where "fell by 5" does not.
        is_difference = matrix.is_formula or (matrix.is_filled and (" - " in label or WITHOUT_SIGN in label))
        is_under_plan = kind == "below" and bool(_SIDE_AFTER.match(text, claim.amount.end))
        is_belied = has_direction or (is_difference and (kind == "fall" or is_under_plan))
        is_down = (
            kind in ("fall", "below")
            and is_attached
            and not re.search(rf"(?i)(?<![a-z])(?:{_FALL}|{_BELOW})(?![a-z])", label)
        )
        return f"The value is positive, and the wording says “{word[0]}”" if word and is_down and is_belied else None
    is_convention = is_on_page or (len(matrix.rows) > 1 and highest <= 0 and not has_direction)
    if kind in ("fall", "below", "unsigned") or (is_convention and not (kind == "rise" and is_attached)):
        return None
    return "The value is negative, and the wording does not say so"


def direction_of(claim: Claim) -> int:
    """1 or -1 where a sign, or a word beside the figure, says "more" or "less"; else 0."""
    word, is_attached = _direction(claim)
    kind = word.lastgroup if word and is_attached and not word[0].lower().startswith(("profit", "earn", "los")) else ""
    return claim.amount.sign or {"fall": -1, "below": -1, "rise": 1, "above": 1}.get(kind or "", 0)


def later_first(one: str, other: str) -> int:
    """1 if the first label is of a later period than the second, or is the actual to its plan; -1 if the reverse."""
    periods = [_period(label) for label in (one, other)]
    if periods[0] != periods[1] and all(periods) and len(periods[0]) == len(periods[1]):
        return 1 if periods[0] > periods[1] else -1
    return bool(_PLAN.search(other)) - bool(_PLAN.search(one))


def _period(label: str) -> list[int]:
    """Its year, then its month, quarter or half. Months with no year are left out: January may follow December."""
    found = re.search(rf"(?<!\d)({YEAR})(?:(?:-|\s?[QH])(\d\d?))?(?:-(\d\d))?(?!\d)", label)
    return [int(part) for part in found.groups() if part] if found else []


@lru_cache(maxsize=1)  # Each of a figure's candidates asks in turn.
def _direction(claim: Claim) -> tuple[re.Match[str] | None, bool]:
    """The word that gives the figure its direction, and whether it stands right beside it."""
    sentence = claim.sentence
    skipped = _ASIDE.match(sentence.text, claim.amount.end)
    start = skipped.end() if skipped else claim.amount.end
    after = _DIRECTION.search(sentence.text, start, start + 50)
    gap = sentence.keys(start, after.start()) if after else []
    if after and len(gap) <= 2 and {",", ";", "on", "of", "and"}.isdisjoint(gap) and all(map(str.isalpha, gap)):
        return after, not gap
    hedges = [range(other.lead, other.amount.start) for other in claim.figures]
    before = [
        word
        for word in _DIRECTION.finditer(sentence.text)
        if word.end() <= claim.lead and not any(word.start() in hedge for hedge in hedges)
    ]
    if before:
        return before[-1], bool(_ATTACHED.fullmatch(sentence.text, before[-1].end(), claim.lead))
    around = (_DIRECTION.search(part.text) for part in (*sentence.with_labels[1:], *sentence.above))
    return next(filter(None, around), None), False


def _side_of_plan(claim: Claim, matrix: Matrix, place: Place) -> str | None:
    """A variance may be signed either way, so its row's actual and budget decide. None if they cannot, "" if right."""
    text = claim.sentence.text
    said = _SIDE_AFTER.match(text, claim.amount.end) or _SIDE_BEFORE.search(text, 0, claim.lead)
    if not said:
        return None
    plan, is_over = (said["plan"] or "budget").lower(), bool(said["over"] or said.groupdict().get("overspent"))
    values = {matrix.headings[at]: matrix.value((place[0], at)) or 0 for at in matrix.by_size if at != place[1]}
    plans = [value for name, value in values.items() if plan in name.lower() and value > 0]
    actuals = [value for name, value in values.items() if plan not in name.lower() and _ACTUAL.search(name)]
    gaps = [
        (actual - planned) * (100 / planned if claim.amount.percent else 1) for planned in plans for actual in actuals
    ]
    if not (sides := {gap > 0 for gap in gaps if claim.covers(gap)}):
        return None
    return "" if is_over in sides else f"That row is {'under' if is_over else 'over'} {plan}"
