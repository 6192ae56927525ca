"""Which row or column the wording puts a figure against, and how firmly."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise, takewhile

from agent.footnotes.claims import Claim
from agent.footnotes.names import AND, Name
from agent.footnotes.prose import Sentence
from agent.footnotes.words import GRAMMAR, SUPERLATIVE, word_set

# What follows one of these is a yardstick: "ahead of West".
COMPARISONS = word_set(
    "than vs versu against compared relative above below behind ahead beyond trail trailing trailed lag beat beating"
    " exceed exceeding exceeded outsold unlike except excluding beside apart after close near short off half twice"
    " gegenüber als vor hinter contre devant derrière que frente"
)
_BREAKS = COMPARISONS | word_set(", ; and or but while wherea though although by from up down overall und et y")
LINKS = GRAMMAR | word_set("total came come stood stand reached now just only fy fiscal year usd eur k m % :")
_OTHER_PERIODS = word_set("previou prior following earlier later ago")
_OTHERS = word_set("other rest remaining next leader runner")
_PRONOUNS = word_set("it its they their them there dort")
_FIGURE_LIST = re.compile(r"(?:\s[^\W\d]+){0,2}?\s?(?:,|,?\s(?:and|or|und|bzw\.?|et|y|e|vs\.?|versus|&)|/)\s?")
_BELONGS_TO = re.compile(
    r"\)?(?:\s(?!(?:and|or|with|und)\b)[^\W\d]+){0,3}?\s(?:for|in|at|among|during|für|im|bei|pour|en|para|dans)\s"
    r"(?:the\s|der\s|la\s)?(?:(?:day|week|month|quarter|year|period)\s(?:of|to|\w+ing|ended)\s(?:on\s)?)?"
)
_THROUGH = re.compile(r" (?:to|through|until) |\s?[-–]\s?")
_HAS_OWN_FIGURE = re.compile(r"['’]s?\s|:|\s(?:of|is|was)\s\W{0,2}\d")


class Strength(IntEnum):
    CARRIED = 1  # from an earlier clause, an earlier sentence or a heading
    CLAUSE = 2  # "West comes last with 5"
    DIRECT = 3  # "West: 5", "West's 5", "5 for West", a table's row or column


@dataclass(frozen=True)
class Binding:
    names: Sequence[Name]
    strength: Strength
    is_compared: bool = False  # the figure may be a yardstick's, so the name does not vouch for it

    @property
    def labels(self) -> frozenset[str]:
        return frozenset(label for name in self.names for label in name.labels)


@dataclass(frozen=True)
class Binder:
    """Binds one figure to the names on one axis."""

    claim: Claim
    names_in: Callable[[Sentence], list[Name]]  # on that axis
    other_words: Callable[[Sentence, int, int | None], list[str]]  # those in a span that name nothing on any axis

    def binding(self) -> Binding | None:
        found = self.names_in(self.claim.sentence)
        spans = [
            pair for pair in pairwise(found) if _THROUGH.fullmatch(self.claim.sentence.text, pair[0].end, pair[1].start)
        ]
        found = [name for name in found if not any(name in span for span in spans)]  # "April to June" is neither
        before = self._before(found)
        if paired := self._paired(found):
            return paired
        if before and before.strength == Strength.DIRECT:
            return before
        after = self._after(self.claim, found) or self._from(found, before)
        return after or before or self._later(found) or self._in_table() or self._carried()

    def _from(self, found: list[Name], before: Binding | None) -> Binding | None:
        """In "5 from East and 7 from North", 7 is North's. In "up 7 from April", it may be the subject's."""
        end = self.claim.amount.end
        names = [
            name for name in found if self.claim.sentence.text[end : name.start] in (" from ", " from the ", " of ")
        ]
        if names and before and before.strength == Strength.CARRIED:
            return Binding([*names, *before.names], Strength.CARRIED)
        return None

    def _paired(self, found: list[Name]) -> Binding | None:
        """ "North and South sold 5 and 7": a list of figures goes in order with a list of as many names."""
        if len(found) < 2:
            return None
        runs: list[list[Claim]] = []
        for claim in self.claim.figures:
            gap = (runs[-1][-1].amount.end, claim.lead) if runs else None
            is_split = gap and any(gap[0] <= name.start < gap[1] for name in found)
            if gap and not is_split and _FIGURE_LIST.fullmatch(claim.sentence.text, *gap):
                runs[-1].append(claim)
            else:
                runs.append([claim])
        run = next(run for run in runs if self.claim in run)
        lists = [names for names in (*self._lists(found), found) if len(names) == len(run) > 1]
        nearest = min(lists, key=lambda names: abs(names[-1].end - run[0].lead), default=None)
        return Binding([nearest[run.index(self.claim)]], Strength.CLAUSE) if nearest else None

    def _lists(self, found: list[Name]) -> list[list[Name]]:
        """Names grouped as they are listed. A comma alone makes no list: "Unlike East, West has…"."""
        text, lists = self.claim.sentence.text, list[list[Name]]()
        for name in found:
            if lists and AND.fullmatch(text, lists[-1][-1].end, name.start):
                lists[-1].append(name)
            else:
                lists.append([name])
        apart = [names for names in lists if len(names) == 2 and text[names[0].end : names[1].start].strip() == ","]
        return [part for names in lists for part in ([names[:1], names[1:]] if names in apart else [names])]

    def _after(self, claim: Claim, found: list[Name]) -> Binding | None:
        """ "5 for North", "5 (North)", "5 orders"."""
        text, end = claim.sentence.text, claim.amount.end
        name = next((name for name in found if name.start >= end), None)
        if name is None or _HAS_OWN_FIGURE.match(text, name.end):
            return None
        gap = text[end : name.start]
        is_linked = _BELONGS_TO.fullmatch(gap) and COMPARISONS.isdisjoint(claim.sentence.keys(end, name.start))
        is_counted = gap == " with " and min(name.labels)[0].isdecimal()  # "27% with one product"
        if is_linked or is_counted or gap == " " or (gap == " (" and text.startswith(")", name.end)):
            is_plain = len(claim.sentence.keys(end, name.start)) <= 2
            return Binding([name], Strength.DIRECT if is_plain else Strength.CLAUSE)
        return None

    def _before(self, found: list[Name]) -> Binding | None:
        claim, sentence = self.claim, self.claim.sentence
        earlier = [other for other in claim.figures if other.amount.end <= claim.lead]
        taken = {name for other in earlier if (binding := self._after(other, found)) for name in binding.names}
        taken |= {
            name for other in earlier for name in found if sentence.text[other.amount.end : name.start] == " from "
        }
        before = [name for name in found if name.end <= claim.lead]
        lists = self._lists([name for name in before if name not in taken] or before)
        if not lists:
            return None
        names = lists[-1]
        gap = self.other_words(sentence, names[-1].end, claim.lead)
        if "," in gap and not COMPARISONS.isdisjoint(sentence.keys(0, names[0].start)[-2:]):
            # In "ahead of West, with 5", the figure may be West's or the subject's.
            subject = Binding(lists[0], Strength.CARRIED) if lists[1:] else self._carried()
            return subject and Binding([*names, *subject.names], Strength.CARRIED, is_compared=True)
        is_other_period = not _OTHER_PERIODS.isdisjoint([*gap[-4:], *claim.words_after[:4]])
        if is_other_period or _picks_another(_last_clause(gap), names[0]):
            return None
        if not _BREAKS.isdisjoint(gap) or any(other.lead >= names[-1].end for other in earlier) or names[0] in taken:
            return Binding(names, Strength.CARRIED, is_compared=_is_compared(gap))
        return Binding(names, Strength.DIRECT if LINKS.issuperset(gap) else Strength.CLAUSE)

    def _later(self, found: list[Name]) -> Binding | None:
        """ "At 5, North leads", and "The best, 5, belongs to North", where North has no figure of its own."""
        claim = self.claim
        name = next((name for name in found if name.start >= claim.amount.end), None)
        if name is None or name.axis.of_measures or claim.sentence.row:
            return None
        gap = claim.sentence.keys(claim.amount.end, name.start)
        has_rival = any(claim.amount.end <= other.lead < name.end + 12 for other in claim.figures)
        is_yardstick = not COMPARISONS.isdisjoint(gap) or gap[-1:] in (["on"], ["from"]) or "and" in gap
        return None if has_rival or is_yardstick else Binding([name], Strength.CARRIED)

    def _in_table(self) -> Binding | None:
        cell = self.claim.sentence
        at = cell.row.index(cell) if cell.row else 0
        beside = [*reversed(cell.row[:at]), *filter(None, [cell.header]), *cell.row[at + 1 :]]
        named = [(part, found) for part in beside if (found := self.names_in(part))]
        if not named:
            return None
        part, found = min(named, key=lambda each: (not self._is_only_names(each[0]), each[1][0].is_everyday))
        is_plain = len(found) == 1 and self._is_only_names(part) and self.claim is self.claim.figures[0]
        return Binding(found, Strength.DIRECT if is_plain else Strength.CARRIED)

    def _carried(self) -> Binding | None:
        """The topic of a heading, or of an earlier sentence that this one goes on with."""
        claim, sentence = self.claim, self.claim.sentence
        source = next((part for part in sentence.context if self.names_in(part)), None)
        if source is None:
            return None
        found, opening = self.names_in(source), self.other_words(sentence, 0, claim.lead)
        if _picks_another(_last_clause([",", *opening]), found[0]):
            return None
        if source in sentence.earlier[:1] and not _PRONOUNS.isdisjoint(opening) and not found[0].axis.of_measures:
            is_close = claim is claim.figures[0] and _BREAKS.isdisjoint(opening) and len(found) == 1
            return Binding(found[:1], Strength.CLAUSE if is_close else Strength.CARRIED)
        is_title = source in sentence.above or not source.text.rstrip().endswith(".")
        if is_title and len({name.labels for name in found}) == 1:
            return Binding(found[:1], Strength.CARRIED, is_compared=_is_compared(opening))
        return None

    def _is_only_names(self, sentence: Sentence) -> bool:
        return LINKS.issuperset(self.other_words(sentence, 0, None))


def _last_clause(words: Sequence[str]) -> Sequence[str]:
    return next((words[at:] for at in reversed(range(len(words))) if words[at] in _BREAKS), [])


def _is_compared(words: Sequence[str]) -> bool:
    """ "…above the average of 5" is, and "…lags, with 5" is not."""
    latest = takewhile(lambda word: word not in (",", ";", "with", "and"), reversed(words))
    return not COMPARISONS.isdisjoint(latest)


def _picks_another(clause: Sequence[str], name: Name) -> bool:
    """Whether the clause moves on to a row that it does not name: "…, behind the leader's 5"."""
    opening = clause[1:4] if "the" in clause[1:3] and not name.axis.of_measures else []
    return any(word in _OTHERS or re.fullmatch(f"max|min|{SUPERLATIVE}", word) for word in opening)
