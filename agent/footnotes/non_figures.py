"""The numbers that are not figures: dates, names, ranks, code, and the conventions of statistics."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from agent.core.notation.amounts import Amount
from agent.core.notation.currencies import CURRENCY_CODES
from agent.core.notation.dates import YEAR
from agent.core.notation.months import MONTH_NAMES, month_spellings, month_words
from agent.footnotes.prose import Sentence
from agent.footnotes.words import MEASURES, SUPERLATIVE, key_of

_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th|er)?"
_THROUGH = r"\s?(?:[-–—]|to|and|through)\s?"
_CODES = re.compile(
    rf"""(?<![\w.-])(?:
        (?:https?://|www\.)\S+ | [\w.-]+@[\w.-]+ | [\w-]+\.(?i:csv|tsv|xlsx?|pdf|png|jpe?g|json|parquet|txt)\b
        | (?!{CURRENCY_CODES})[A-Za-z]+(?:[-#^]?\d+(?:\.\d+)*[A-Za-z]*)(?:[-/]\d+)*(?<![a-z]-\d)(?![.,]?\d)
        | \d+(?:-\d+){{2,}} | 0\d+(?![.,]\d) | \d+-[KQF]\b | 24/7 | \d+(?:\.\d+){{3}}(?<!\.\d{{3}})\b
    ) | (?:[#^]|[№§第]\s?)\d+(?![.,]?\d) | (?<![\w\]:=])(?<![:=]\s)\[\^?\d\d?\]""",
    re.VERBOSE,
)
LABEL_NOUNS = (
    "store|shop|branch|site|plant|warehouse|region|zone|district|ward|route|room|floor|team|group|cluster|class|segment"
    "|category|tier|level|grade|type|model|version|option|scenario|phase|stage|round|batch|product|item|sku|customer"
    "|client|user|employee|vendor|supplier|account|invoice|ticket|id|index|code|zip|number|no|nr|rank|step|page|pp?"
    "|table|figure|fig|chart|sheet|section|note|chapter|part|exhibit|appendix|form|rule|row|line|column|week|day|month"
    "|quarter|year|hour|period|order|transaction|office|seite|schritt|filiale|étape|página|paso|tienda|magasin"
)
_NUMBERED = re.compile(
    r"""(?i)(?<![^\W\d])(?P<noun>[^\W\d]+)\.?\s(?:
        (?<=s\s)\d+(?:(?:,\s|,?\s(?:and|or|to|und|et|y|&)\s|\s?[-–/]\s?)\d+(?![.,]?\d|\s?%))+
        | \d+(?:[-–]\d+|\s(?:and|or|vs\.?)\s\d\b)?
    )(?![.,]?\d)""",
    re.VERBOSE,
)
_NOT_A_NAME = re.compile(r"(?i)\b(?:per|each|every|last|this|that|next|average|median|mean|total|a)\s$")
_CHOICES = re.compile(
    rf"""(?ix)\b(?:(?:top|bottom|first|last|next|latest)[\s-]\d\d?\d?|(?:{SUPERLATIVE})\s\d\d?(?=\s[a-z])
        | (?:section|version|table|figure|note|python|pandas)\s\d+(?:\.\d+)+
        | (?:per|every|each)\s(?:(?:extra|additional|rise\sof|increase\sof)\s)?\W?1(?:,?0+)*%?
        | scale\s(?:of|from)\s\W?[01]\sto\s\d+
    )(?![.,]?\d)"""
)
_RANK_AFTER = re.compile(
    rf"(?:st|nd|rd|th|er|ème|s|D|-[ей-я])\b|[ºª位番위つ]|\s(?:top|{SUPERLATIVE})\b"
    r"|\s(?:decimal|significant\s(?:fig|dig)|d\.?p\b|[×x*]\s?(?:the\s)?IQR)"
)
_CUT_OFFS = {0.1, 0.05, 0.01, 0.005, 0.001, 0.0001}
_CUT_OFF_BEFORE = re.compile(
    r"(?i)(?:[<>≤≥]=?|\b(?:α|alpha|level|threshold|cut-?off)\s?(?:=|:|of|is|at|\()?"
    r"|\b(?:than|below|above|under|exceeds?|exceeding|at)(?:\s(?:the|our|a|usual|conventional|standard|typical))*)\s?$"
)
_CUT_OFF_AFTER = re.compile(r"(?i)\s(?:significance|level|cut-?off|alpha)")
_TESTING = re.compile(r"(?i)\bp\b|significan|signifikan|\balpha\b|α|hypothes")
_CONFIDENCE = re.compile(r"(?i)\s?(?:CI\b|confiden|credible|prediction|forecast|range|interval|level|Konfidenz)")
_CODE = re.compile(r"[A-Za-z_]\w*(?:\.\w+)*[(\[]")
_WHEN = re.compile(r"(?i)\b(?:in|since|until|by|during|for|through|fiscal|FY|year|[QH]\d|im|en|Jahr)\.?\s$")
_STATED = re.compile(r"(\w+)(?:\s(?:of|is|was)|:|\s=)\s$")
_SLASHED = re.compile(r"(?<![\d,.])(\d\d?)/(\d\d?)(?![,.]?\d)")
_IDIOM_BEFORE = re.compile(r"(?i)(?:\b(?:the|these|those|other|remaining|all|both|past|previous|prior)\s|\d\sin\s)$")
_IDIOM_AFTER = re.compile(
    rf"-[^\W\d]|\sin\s(?!{YEAR})\d|\s(?:standard\sdev|sigma|(?:key|main|possible|quick)\s|(?:thing|reason|way|option)s)"
    r"|\s(?:would\s|(?:is|are)\s(?:\w+\s)?considered|is\s(?:random|chance|perfect))"
)
_PERIOD_AFTER = re.compile(r"(?:[-–]\d+)?\+?\s(?:full\s|calendar\s|fiscal\s)?(?:hour|day|week|month|quarter|year)s\b")
_PERIOD_BEFORE = re.compile(r"(?i)\b(?:over|across|within|in|for|the|all|past|previous|prior|trailing)\s$")


@dataclass(frozen=True)
class Vocabulary:
    """What the data says of the words around a number."""

    is_name: Callable[[str], bool] = lambda words: False  # a label holds these words, such as "Boeing 737"
    numbers_things: Callable[[str], bool] = lambda key: False  # rows go by a number under this heading: "office"
    has_year: Callable[[int], bool] = lambda year: False


@cache
def _dates() -> re.Pattern[str]:
    """Compiled on first use, since the names of the months take a while to load."""
    english = {"sept", *MONTH_NAMES, *(name[:3] for name in MONTH_NAMES)}  # "5 may be" holds no date
    month = rf"(?:(?=[A-Z])(?i:{'|'.join(english)})|(?i:{'|'.join(month_words().keys() - english)}))\b\.?"
    any_month = "|".join(month_spellings())
    return re.compile(
        rf"""(?=[\dA-Z'’])(?<![\d.,])(?:
            {YEAR}[-/.]\d\d?[-/.]\d\d?(?:T[\d:.]+)? | \d\d?(?P<mark>[-/.])\d\d?(?P=mark)(?:{YEAR}|\d\d)
            | {YEAR}[-–/](?:{YEAR}|\d\d) | (?:0\d|1[0-2])/(?:{YEAR}|\d\d(?<=0\d/\d\d)) | (?<!\w)['’]\d\d
            | \d\d?:\d\d(?::\d\d)? | \d\d?(?:{_THROUGH}\d\d?)?\s?(?:[AaPp]\.?[Mm]\b|Uhr\b|o'clock)
            | {_DAY}\.?[\s-](?:de\s)?(?i:{any_month})\.?(?:\sde)?[\s-]{YEAR} | {YEAR}\s?Q[1-4]
            | {_DAY}\.?(?:{_THROUGH}{_DAY}\.?)?[\s-](?:of\s|de\s)?{month}(?:,?[\s-]{YEAR})?
            | {month}[\s-]{_DAY}(?:{_THROUGH}{_DAY})?(?:,?\s{YEAR})? | {month},?[\s-]{YEAR}
            | \d+(?:[年月日년월일]|분기|季度)
        )(?![.,]?\d)""",
        re.VERBOSE,
    )


def date_spans(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _dates().finditer(text)]


def label_spans(text: str, known: Vocabulary = Vocabulary()) -> list[tuple[int, int]]:
    """Dates, addresses, codes such as INV-1042 and Q2, and numbered things such as "Store 104" and "top 5"."""
    spans = [found.span() for pattern in (_dates(), _CODES, _CHOICES) for found in pattern.finditer(text)]
    for found in _NUMBERED.finditer(text):
        noun, is_list = key_of(found["noun"]), not found[0].rpartition(" ")[2].isdecimal() or found[0].count(" ") > 1
        is_noun = re.fullmatch(rf"(?:{LABEL_NOUNS})e?", noun) or known.numbers_things(noun)
        is_singular = noun == found["noun"].lower()
        if is_noun and (is_list or is_singular) and not _NOT_A_NAME.search(text, found.start() - 9, found.start()):
            spans.append(found.span())
    return spans


def lies_within(amount: Amount, spans: list[tuple[int, int]]) -> bool:
    """A sign or a unit that sticks out makes it a figure after all: "Store 104" is a label, "store 12%" is not."""
    return any(start <= amount.start and amount.end <= end for start, end in spans)


def is_no_figure(amount: Amount, sentence: Sentence, known: Vocabulary) -> bool:
    """Whether it is a year, a name, a rank, a convention or code. `label_spans` finds the other non-figures."""
    text = sentence.text
    has_sibling = any(f"{amount.value + step:g}) " in text for step in (-1, 1))  # in "(1) this, (2) that"
    is_marker = amount.value < 10 and text.startswith(") ", amount.end) and has_sibling
    return bool(
        (amount.is_bare and (is_marker or _is_day_or_split(amount, text) or _is_row_label(amount, sentence)))
        or (
            not (amount.currency or amount.percent) and abs(amount.value) < 1000 and _RANK_AFTER.match(text, amount.end)
        )
        or _is_a_year(amount, sentence, known)
        or _is_convention(amount, sentence)
        or _is_in_code(amount, sentence)
        or any(map(known.is_name, _possible_names(amount, text)))
    )


def may_be_no_figure(amount: Amount, sentence: Sentence) -> bool:
    """Turns of phrase, marked only where a named cell decides: "the 3 regions", "30-day", "in 6 months", "Age 40"."""
    before, after = sentence.text[max(0, amount.start - 30) : amount.start], sentence.text[amount.end :]
    if amount.percent:
        return bool(re.search(r"(?i)\b(?:top|bottom|middle)\s$", before)) or sentence.is_label_cell
    if amount.currency or amount.scale != 1:
        return sentence.is_label_cell and sentence.header is None
    return bool(
        (sentence.is_label_cell and (sentence.header is None or amount.is_bare))
        or (abs(amount.value) <= 12 and _IDIOM_BEFORE.search(before))
        or (abs(amount.value) < 400 and _IDIOM_AFTER.match(after))
        or (amount.is_bare and _PERIOD_AFTER.match(after) and _PERIOD_BEFORE.search(before))
    )


def looks_like_a_year(amount: Amount) -> bool:
    return amount.is_bare and 1900 <= amount.value <= 2100


def _is_a_year(amount: Amount, sentence: Sentence, known: Vocabulary) -> bool:
    """ "In 2045" and "2024 was good" have years, but not "a revenue of 2024"."""
    if not looks_like_a_year(amount):
        return False
    before = sentence.text[max(0, amount.start - 30) : amount.start]
    if sentence.is_label_cell or _WHEN.search(before):
        return True
    stated = _STATED.search(before)
    return known.has_year(int(amount.value)) and not (stated and key_of(stated[1]) in MEASURES)


def _is_day_or_split(amount: Amount, text: str) -> bool:
    """Part of 5/17 or of 80/20."""
    for pair in _SLASHED.finditer(text, max(0, amount.start - 3), amount.end + 6):
        if pair.start() <= amount.start < pair.end():
            low, high = sorted(map(int, pair.groups()))
            return (low <= 12 and high <= 31) or low + high == 100
    return False


def _is_row_label(amount: Amount, sentence: Sentence) -> bool:
    """A table cell under "Rank" or "Store"."""
    title = sentence.header.text if sentence.header else ""
    is_label_column = re.fullmatch(rf"(?i)#|pos(?:ition)?|(?:{LABEL_NOUNS})\.?|\w+[ _](?:id|no\.?|#)", title)
    return bool(is_label_column) and title.lower() != "number"


def _is_convention(amount: Amount, sentence: Sentence) -> bool:
    """A cut-off, a confidence level, degrees of freedom, the 100 of a percentage and a total's 100% are not found."""
    text = sentence.text
    before = text[max(0, amount.start - 40) : amount.start]
    if amount.value == 100:
        is_total = len(sentence.row) > 1 and key_of(sentence.row[0].text or "-") == "total"
        return bool(re.search(r"[×x*]\s?$", before) or (is_total and (amount.percent or "%" in sentence.labels_text)))
    if amount.percent and amount.value in (80, 90, 95, 99):
        return bool(_CONFIDENCE.match(text, amount.end) or re.search(r"(?i)(?:confidence|CI)\D{0,14}$", before))
    if amount.digits in ("1.645", "1.96", "2.576", "2.58") and not amount.currency:
        return bool(_CUT_OFF_BEFORE.search(before) or re.search(r"critical|±", text))
    if amount.value / (100 if amount.percent else 1) not in _CUT_OFFS:
        return amount.is_bare and bool(re.search(r"(?:\b[tF]|χ²|χ2)\((?:\d+,\s?)?$", before))
    is_compared = _CUT_OFF_BEFORE.search(before) and (_TESTING.search(text) or not amount.percent)
    return bool(is_compared or _CUT_OFF_AFTER.match(text, amount.end))


def _is_in_code(amount: Amount, sentence: Sentence) -> bool:
    """A short number in a call, as in `head(20)`. A long one, or one in a comment, may be an invented result."""
    before = sentence.text[: amount.start]
    is_short = amount.readings[0].significant_digits <= 3 and not amount.currency
    calls = [found for found in _CODE.finditer(before) if "@" not in before[: found.start()][-1:]]
    is_open = calls and not re.search(r"[)\]]", before[calls[-1].end() :]) and "." in calls[-1][0]
    return is_short and bool(is_open or (calls and sentence.is_fenced and "#" not in before))


def _possible_names(amount: Amount, text: str) -> list[str]:
    """A number with the word on either side of it: "Boeing 737", "18-25", "65+", "3M"."""
    if amount.currency or amount.percent or not amount.digits.isdecimal():
        return []
    before = re.search(r"(?:[^\W\d]+\s|\d+\s?[-–]\s?|[<>]\s?)$", text[max(0, amount.start - 25) : amount.start])
    after = re.match(r"\s?[-–]\s?\d+|\+|[\s-]?[^\W\d]+", text[amount.end : amount.end + 25])
    names = [before[0] + amount.text if before else "", amount.text + after[0] if after else ""]
    return [name for name in [*names, "" if amount.is_bare or amount.sign else amount.text] if name]
