"""Checks each value that the model gave against the place where it says that the value is printed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from agent.core.records.reviews import CREDIT, Field, Reading
from agent.tools.extraction.currencies import code_of, spellings
from agent.tools.extraction.dates import Order, read_date
from agent.tools.extraction.fields import is_currency, role_of, words_in
from agent.tools.extraction.printed import Printed
from agent.tools.sections import Section

LONGEST_VALUE = 600  # characters
SAME_WORDS = 85  # out of 100: how alike OCR's reading of some words must be to the vision model's
SHORTEST_NAME, NAME_LINES = 8, 4  # letters, and the most lines over which one runs
UNCONFIRMED = "The vision model read “{}”, and local OCR does not find that there."

_OTHER_DAY = re.compile(r"(?i)\b(?:due|expiry|delivery)\b")


@dataclass(frozen=True)
class CellReader:
    """Reads the cells of one reply."""

    printed: Printed
    section: Section
    chosen_order: Order | None = None
    order_said: object = None

    def read(self, field: Field, given: Any) -> Reading:
        """`given` is the value with its line's number or, in a picture, with the words beside it."""
        said, where = [*given, None, None][:2] if isinstance(given, list) else (given, None)
        if said is None or not (said := " ".join(str(said).replace("\0", "").split())[:LONGEST_VALUE]):
            return Reading()
        if is_currency(field) and (reading := self._currency(said)):
            return reading
        numbered = re.fullmatch(r"L?([0-9]{1,7})", str(where))
        at = int(numbered[1]) - 1 if numbered else -1
        in_pictures = [at for at in self.section.span if self.printed.lines[at].page in self.section.pictures]
        if in_pictures and (at not in self.section.span or at in in_pictures):
            return self._in_picture(field, said, str(where or ""), in_pictures)
        if at in self.section.span and (reading := self.at(field, said, at)):
            return reading
        if elsewhere := next(filter(None, (self.at(field, said, at) for at in self.section.span)), None):
            return elsewhere.but(problem=f"“{said}” is printed, but not where the model says.", is_ambiguous=False)
        page = self.printed.lines[at if at in self.section.span else self.section.span[0]].page
        return Reading(page=page, problem=f"The model gave “{said}”, which is not printed in this document.")

    def at(self, field: Field, said: str, at: int) -> Reading | None:
        """The value as that line prints it, or None if it does not."""
        line = self.printed.lines[at]
        place = Reading(page=line.page, line=line.text, at=at, from_pixels=line.from_pixels)
        if field.type in ("text", "date"):
            if not (text := self.printed.text_at(at, said)):
                return None
            if field.type == "text":
                return place.but(value=text, words=text)
            day, ambiguity = read_date(text, self.printed.text, self.chosen_order, self.order_said)
            problem = ambiguity if day else f"“{text}” cannot be read as a whole date."
            other = _OTHER_DAY.search(self.printed.caption(at, max(line.text.find(text), 0)))
            if other and set(words_in(field.name)) <= {"date", "invoice", "issue", "issued", "receipt", "document"}:
                problem, ambiguity = f"It is printed as the {other[0].lower()} date, which was not asked for.", None
            return place.but(value=day, words=text, problem=problem, is_ambiguous=bool(ambiguity))
        copied = next(self.printed.numbers_in(said), None)
        if not (copied and (number := self.printed.number_at(at, copied)) and number.size is not None):
            return None
        is_percent = field.type == "percent" or number.unit == "%"
        value = number.value / 100 if is_percent else number.value * self.printed.scale_at(at, number, said)
        reading = place.but(
            value=round(value, 10), words=number.digits, start=number.start, unit=None if is_percent else number.unit
        )
        if copied.is_negative and not number.is_negative:
            if self.printed.is_credit_note or number.is_credit:
                return reading.but(value=-round(value, 10))
            return reading.but(problem=f"The model gave “{said}”, but no minus sign is found with it.")
        if number.is_negative and not copied.is_negative and line.page in self.section.pictures:
            return reading.but(problem=f"The vision model read “{said}”, and local OCR has it as negative.")
        is_credit = number.is_credit or (self.printed.is_credit_note and role_of(field.name) is not None)
        if is_credit and value > 0 and not field.of_item:
            return reading.but(problem=f"{number.digits} {CREDIT}", is_ambiguous=True)
        return reading

    def _currency(self, said: str) -> Reading | None:
        """A currency holds for the whole document, so its code or its sign may be printed anywhere."""
        for printed, at in product(spellings(said), self.section.span):
            if re.search(rf"(?<![^\W\d]){re.escape(printed)}(?![^\W\d])", self.printed.lines[at].text):
                cell = Reading(value=code_of(said), from_pixels=self.printed.lines[at].from_pixels)
                return self._placed(cell, at).but(words=printed)
        return None

    def _in_picture(self, field: Field, said: str, beside: str, places: Sequence[int]) -> Reading:
        """Holds what the vision model saw against OCR's lines. It is kept either way, being mostly the better."""
        from rapidfuzz import fuzz

        lines, label = self.printed.lines, "".join(words_in(beside))

        def likeness(at: int) -> float:
            return fuzz.ratio(label, "".join(words_in(lines[at].text))) if label else 0

        def nearness(at: int) -> tuple[float, float]:
            return likeness(at), max(likeness(near) for near in (at - 1, at, at + 1) if near in places)

        labelled = max(places, key=likeness)
        found = [reading for at in places if (reading := self.at(field, said, at))]
        if best := max(found, key=lambda reading: nearness(reading.at or 0), default=None):
            is_under_other_words = likeness(best.at or 0) < 50 and re.search(r"[^\W\d]{4}", best.line or "")
            has_rival = likeness(labelled) >= SAME_WORDS and re.search(r"\d[.,/]\d\d", lines[labelled].text)
            if field.type != "text" and is_under_other_words and has_rival:
                return best.but(problem=UNCONFIRMED.format(said), is_ambiguous=False)
            return best
        seen = self._as_seen(field, said)
        if field.type == "text" and (at := self._misread_name(said, places)) is not None:
            return self._placed(seen, at)
        seen = seen.but(problem=UNCONFIRMED.format(said), is_ambiguous=False, page=lines[labelled].page)
        return self._placed(seen, labelled).but(at=None) if likeness(labelled) >= 50 else seen

    def _misread_name(self, said: str, places: Sequence[int]) -> int | None:
        """The line on which OCR has that name but for a letter or two. A code, or any digit, must be exact."""
        from rapidfuzz import fuzz

        letters, scores = "".join(words_in(said)), dict[int, float]()
        for at, count in product(places, range(1, NAME_LINES + 1)) if len(letters) >= SHORTEST_NAME else ():
            text = " ".join(line.text for line in self.printed.lines[at : at + count])
            if set(re.findall(r"\d+", said)) <= set(re.findall(r"\d+", text)):
                scores[at] = max(scores.get(at, 0), fuzz.ratio(letters, "".join(words_in(text))))
        return max((at for at in scores if scores[at] >= SAME_WORDS), key=scores.__getitem__, default=None)

    def _as_seen(self, field: Field, said: str) -> Reading:
        """The value by the vision model's word alone."""
        if field.type == "text":
            return Reading(value=said, from_pixels=True)
        if field.type == "date":
            return Reading(
                value=read_date(said, self.printed.text, self.chosen_order, self.order_said)[0], from_pixels=True
            )
        if not (number := next(self.printed.numbers_in(said), None)) or number.size is None:
            return Reading()
        return Reading(
            value=number.value / (100 if field.type == "percent" or number.unit == "%" else 1), from_pixels=True
        )

    def _placed(self, reading: Reading, at: int) -> Reading:
        line = self.printed.lines[at]
        return reading.but(page=line.page, words=line.text, line=line.text, at=at)
