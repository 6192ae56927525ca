"""An answer's figures, each with the range of values that it could honestly stand for."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from agent.core.notation.amounts import Amount, Reading, find_amounts
from agent.core.notation.numbers import DIGIT_RUN
from agent.core.notation.scales import SCALES
from agent.footnotes.non_figures import Vocabulary, is_no_figure, label_spans, lies_within, may_be_no_figure
from agent.footnotes.prose import Sentence
from agent.footnotes.words import NUMBER_WORDS, SUPERLATIVE, stems, word_set

Hedge = Literal["", "about", "over", "under", "from", "to"]  # the last two are the ends of "between 5 and 7"
Window = tuple[float, float]

_HEDGE = re.compile(
    r"""(?:(?P<negated>\b(?:no|not)\s)?(?P<just>\b(?:just|slightly|a\slittle|a\sbit|barely|a\stouch|narrowly)\s)?(?:
        (?P<over>>=?|≥|\b(?:over|above|(?:more|greater|higher|larger)\sthan|at\sleast|exceed(?:s|ed|ing)?|upwards\sof
            |in\sexcess\sof|north\sof|top(?:s|ped|ping)|surpass(?:es|ed|ing)?|past|beyond|über|mehr\sals|plus\sde|más\sde
            |mais\sde|oltre|gut))
        |(?P<under><=?|≤|\b(?:under|below|(?:less|fewer|lower|smaller)\sthan|at\smost|up\sto|shy\sof|short\sof|within
            |unter|weniger\sals|moins\sde|menos\sde))
        |(?P<about>[~≈∼约約]|\b(?:about|around|roughly|approx(?:imately|\.)?|nearly|almost|close\sto|near|some|circa|ca\.
            |estimated|approaching|etwa|rund|knapp|fast|ungefähr|environ|près\sde|presque|aproximadamente|cerca\sde|casi
            |alrededor\sde|unos|quase|ongeveer|около))
    ))\s?(?:the\s)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_OPEN_ENDED = re.compile(
    r"(?P<over>\+(?!\s?\d)|\sor\s(?:more|higher|above))|(?P<under>\sor\s(?:less|fewer|lower|below))"
)
_NONE = re.compile(r"(?i)\b(?:none|no|neither|never|nobody|nothing|not)\b|n['’]t\b")
_RANGE = re.compile(r"\s?(?:[-–—]|to|and|or|bis|à|vs\.?|,)\s?")
_PERCENT_HEADER = re.compile(r"%|percent|\bpct\b|\bpp\b", re.IGNORECASE)
_IN_WORDS = re.compile(rf"(?ai)\b({'|'.join(NUMBER_WORDS)})(?: (hundred|{'|'.join(SCALES)})\b|(?= [a-z]+s\b))")
_NEW_CLAUSE = re.compile(r"[,;|]\s|\s\((?=[^\W\d])|\s(?:and|but|while|against|versus|vs\.?|than|und|et)\s")
_WHOLE = word_set("total overall altogether combined")
UNREADABLE = Reading(1e299, 1, 1)
_FARTHEST_CITATION = 60  # characters after its figure


@dataclass(eq=False)
class Claim:
    amount: Amount
    sentence: Sentence
    hedge: Hedge = ""
    tight: bool = False  # "just over"
    is_denied: bool = False  # "none is below 5", whose source lies on the other side
    lead: int = 0  # where its hedge starts, or else its amount
    scales: set[float] = field(default_factory=set)  # lent by a header, or by the far end of a range
    may_be_percent: bool = False  # likewise
    ends_a_range: bool = False  # "18–25"
    tentative: bool = False  # it may be no figure at all, so having no source is no problem
    citation: str = ""  # what the model wrote in brackets after it
    neighbours: list["Claim"] = field(default_factory=list, repr=False)  # the sentence's claims, itself included

    @property
    def is_bound(self) -> bool:
        return self.hedge in ("over", "under")

    @property
    def is_unscaled(self) -> bool:
        """Whether nothing around it says "million" or the like."""
        return self.amount.scale == 1 and not self.scales - {1}

    @cached_property
    def figures(self) -> list["Claim"]:
        """The sentence's figures, itself included."""
        return [other for other in self.neighbours if other is self or not other.tentative]

    @cached_property
    def phrase(self) -> tuple[int, int]:
        """The span of the sentence that is about this figure and not about its neighbours."""
        text, at = self.sentence.text, self.figures.index(self)
        start = self.figures[at - 1].amount.end if at else 0
        if at and re.fullmatch(r"\s?(?:to|[-–±])\s?", text[start : self.lead]):
            start = self.figures[at - 1].phrase[0]
        elif at:
            start = max((found.end() for found in _NEW_CLAUSE.finditer(text, start, self.lead)), default=start)
        if self is self.figures[-1]:
            return start, len(text)
        found = _NEW_CLAUSE.search(text, self.amount.end, self.figures[at + 1].lead)
        return start, found.start() if found else self.figures[at + 1].lead

    @cached_property
    def words_after(self) -> list[str]:
        return self.sentence.keys(self.amount.end, self.phrase[1])

    @cached_property
    def stems_near(self) -> frozenset[str]:
        """The words of its phrase and, in a table, of its row's label and its header."""
        labels = (part.text for part in self.sentence.with_labels[1:])
        return stems(" ".join([self.sentence.text[slice(*self.phrase)], *labels]))

    @property
    def is_of_the_whole(self) -> bool:
        """Whether its phrase opens with "Total" or the like, and picks no one part, as "in the top region" would."""
        words = self.sentence.keys(*self.phrase)
        picks_one = any(re.fullmatch(f"top|max|min|next|each|per|{SUPERLATIVE}", word) for word in words[2:])
        return self is self.figures[0] and not _WHOLE.isdisjoint(words[:2]) and not picks_one

    @property
    def span(self) -> tuple[int, int]:
        """In the answer. Where markup falls inside it, as in `**$5** million`, the part that holds the digits."""
        offsets, amount = self.sentence.offsets, self.amount
        first = amount.start + max(amount.text.find(amount.digits), 0)
        last = min(first + len(amount.digits), amount.end) - 1
        while first > amount.start and offsets[first - 1] == offsets[first] - 1:
            first -= 1
        while last + 1 < amount.end and offsets[last + 1] - offsets[last] <= 1 + (self.sentence.text[last + 1] == "%"):
            last += 1
        return offsets[first], offsets[last] + 1

    @cached_property
    def windows(self) -> list[Window]:
        """The sizes that it may stand for, whatever their sign."""
        windows = []
        for reading in self.amount.readings:
            low, high = self._window(reading)
            for scale in {self.amount.scale, *self.scales}:
                windows.append((low * scale * (1 - 1e-12), high * scale * (1 + 1e-12)))
        return windows

    def covers(self, value: float) -> bool:
        return self.agrees_in_sign(value) and any(low <= abs(value) <= high for low, high in self.windows)

    def agrees_in_sign(self, value: float) -> bool:
        return self.amount.sign * value >= 0

    def states_exactly(self, value: float) -> bool:
        sizes = (
            reading.size * scale for reading in self.amount.readings for scale in {self.amount.scale, *self.scales}
        )
        return self.agrees_in_sign(value) and any(abs(size - abs(value)) <= size * 1e-9 for size in sizes)

    def digits_are(self, other: Amount) -> bool:
        return re.sub(r"\D", "", self.amount.digits) == re.sub(r"\D", "", other.digits)

    def precision(self, *, is_exact: bool) -> float:
        reading = self.amount.readings[0]
        return reading.size / (reading.last_digit if is_exact and not self.hedge else reading.last_significant)

    def _window(self, reading: Reading) -> Window:
        size, half, step = reading.size, reading.last_digit / 2, reading.last_significant
        if step >= (100 if reading.significant_digits > 3 else 1000) * reading.last_digit:
            half = step / (2 if reading.significant_digits > 1 else 20)  # nobody takes 3,580,000 to be exact
        if self.is_bound and reading.significant_digits == 2 and round(size / step) % 5 == 0:
            step *= 5  # "over 75" is as round as "over 70"
        if self.hedge == "about":
            half = max(half, min(step / 2, size / 10))
        elif self.hedge in ("from", "to"):  # either end is rounded, or rounded outwards
            reach = max(half, min(step, size / 4))
            return (size - half, size + reach) if self.hedge == "from" else (size - reach, size + half)
        elif self.is_bound:
            reach = max(half, min(step, size * (0.1 if self.tight else 0.5)))
            slack = (
                reading.last_digit / 2 if reading.significant_digits > 2 else 0
            )  # "above 25.4%" may quote a value of 25.38
            slack = reach if self.is_denied else slack
            upward = (self.hedge == "over") == (self.amount.sign >= 0)
            return (size - slack, size + reach) if upward else (size - reach, size + slack)
        return max(size - half, 0), size + half


def claims_in(sentence: Sentence, english: bool, known: Vocabulary) -> list[Claim]:
    """Every number in the sentence, but for the known kinds that are no figures."""
    text = sentence.text
    amounts = [part for amount in find_amounts(text, english=english) for part in _unlisted(amount, text, english)]
    amounts += list(_unreadable(text, amounts))
    labels = label_spans(text, known) if amounts else []
    claims = [
        _claim(amount, sentence)
        for amount in amounts
        if not (lies_within(amount, labels) or is_no_figure(amount, sentence, known))
    ]
    for claim in claims:
        claim.tentative |= claim.amount.percent and known.is_name(f"{claim.amount.value / 100:g}")  # a row named 0.1
    claims = sorted([*claims, *_in_words(sentence)], key=lambda claim: claim.amount.start)
    for claim, following in reversed(list(pairwise(claims))):
        _share_units(claim, following)
    for claim in claims:
        claim.neighbours = claims
    return claims


def attach_citations(claims: Sequence[Claim], citations: Sequence[tuple[int, str]], answer: str) -> None:
    """Gives each citation to the figure before it, unless another number or a line's end comes between."""
    spans = [claim.span for claim in claims]
    for position, citation in citations:
        if at := bisect_left(spans, (position, 0)):
            between = answer[spans[at - 1][1] : position]
            if len(between) <= _FARTHEST_CITATION and not re.search(r"[\d\n]", between):
                claims[at - 1].citation += f" {citation}" if claims[at - 1].citation else citation


def _unreadable(text: str, amounts: Sequence[Amount]) -> Iterator[Amount]:
    """Digits that make no number, such as 1.234.5. Those inside a word are part of a name."""
    read = {at for amount in amounts for at in range(amount.start, amount.end)}
    for found in re.finditer(rf"(?<![\w.,]){DIGIT_RUN}", text):
        if read.isdisjoint(range(*found.span())):
            yield Amount(found[0], *found.span(), found[0], (UNREADABLE,))


def _in_words(sentence: Sentence) -> Iterator[Claim]:
    """ "Five million" is a figure, and "five records" may be one."""
    for found in _IN_WORDS.finditer(sentence.text):
        size, word = NUMBER_WORDS.index(found[1].casefold()) + 1, (found[2] or "").casefold()
        amount = Amount(
            found[0], *found.span(), found[0], (Reading(size, 1, 1),), scale=SCALES.get(word, 100 if word else 1)
        )
        claim = _claim(amount, sentence)
        claim.tentative = not word
        yield claim


def _claim(amount: Amount, sentence: Sentence) -> Claim:
    claim = Claim(amount, sentence, lead=amount.start, tentative=may_be_no_figure(amount, sentence))
    hedge = _HEDGE.search(sentence.text, max(0, amount.start - 30), amount.start)
    if hedge:
        claim.lead, claim.tight = hedge.start(), bool(hedge["just"])
        claim.hedge = (
            "about" if hedge["about"] else "over" if bool(hedge["over"]) != bool(hedge["negated"]) else "under"
        )
        claim.is_denied = bool(_NONE.search(sentence.text, 0, claim.lead))
    elif sentence.text[: amount.start].lower().endswith("between "):
        claim.hedge = "from"
    elif ending := _OPEN_ENDED.match(sentence.text, amount.end):
        claim.hedge = "over" if ending["over"] else "under"
    labels = [part for part in (sentence.header, *sentence.row[:1]) if part and part is not sentence]
    if amount.scale == 1 and not amount.percent:
        claim.scales = {scale for part in (*labels, sentence, *sentence.above) for scale in part.scales}
        claim.may_be_percent = not amount.currency and bool(
            any(_PERCENT_HEADER.search(label.text) for label in labels)
            or "(%)" in sentence.text
            or re.match(r"[\s-](?:points?|pts)\b", sentence.text[amount.end :])
            or re.search(r"@\w*(?:percent|pct)\w*\[$", sentence.text[: amount.start])
        )
    return claim


def _share_units(claim: Claim, following: Claim) -> None:
    """In "about 25 to 30%" and "$3–5 million", what is written once serves both ends."""
    if link := _RANGE.fullmatch(claim.sentence.text, claim.amount.end, following.amount.start):
        if link[0] in ("-", "–"):
            claim.ends_a_range = following.ends_a_range = True
        if claim.amount.scale == 1 and not claim.amount.percent:
            claim.scales |= {following.amount.scale, *following.scales}
            claim.may_be_percent |= following.amount.percent or following.may_be_percent
        if claim.hedge in ("about", "from") and not following.hedge:
            following.hedge = "about" if claim.hedge == "about" else "to"


def _unlisted(amount: Amount, text: str, english: bool) -> list[Amount]:
    """In English, [3,5] is two numbers."""
    if not (
        english and re.fullmatch(r"\d+,(?:\d\d?|\d{4,})", amount.text) and text[: amount.start].endswith(("[", "("))
    ):
        return [amount]
    parts = find_amounts(amount.text.replace(",", ";"))
    return [replace(part, start=part.start + amount.start, end=part.end + amount.start) for part in parts]
