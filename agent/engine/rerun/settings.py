"""Gives a name to each value in the steps' code that may change from month to month, and changes it by that name."""

import csv
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from agent.core.errors import UserError
from agent.core.names import numbered
from agent.core.notation.periods import period_of
from agent.core.records import Cell
from agent.core.records.routines import Assumption, Setting
from agent.core.records.runs import Repeat
from agent.core.typed_values import Typed
from agent.engine.rerun.checking import covers
from agent.engine.rerun.code import typed_in, with_values
from agent.engine.rerun.data import key_of

MOST_VALUES = 100
MOST_CHARACTERS = 2000

Places = dict[str, list[tuple[Repeat, Typed]]]


def settings_of(repeats: Sequence[Repeat], columns: Collection[str]) -> list[Setting]:
    """Those that are named at the top of a step, the periods, and any other value that has a proposal."""
    found = []
    for name, places in _places(repeats, columns).items():
        typed = places[0][1]
        proposals = (
            each for repeat, _ in places for each in repeat.assumptions if each.proposal and _is_on(each, typed)
        )
        proposal = next((each.proposal for each in proposals if typed.is_list or len(each.proposal) == 1), None)
        if typed.variable or typed.periods or proposal:
            steps = list(dict.fromkeys(repeat.number for repeat, _ in places))
            found.append(
                Setting(name=name, value=_text(typed.values), steps=steps, proposal=proposal and _text(proposal))
            )
    return found


def with_settings(
    repeats: Sequence[Repeat], given: Mapping[str, str], columns: Collection[str]
) -> tuple[list[Repeat], dict[str, Cell]]:
    """The steps with those values, which the user answers for; and each replaced value with its new one."""
    places, changes, relabelled = _places(repeats, columns), dict[int, dict[Typed, list[Cell]]](), dict[str, Cell]()
    for name, text in given.items():
        if name not in places:
            known = ", ".join(each.name for each in settings_of(repeats, columns))
            raise UserError(f"There is no setting {name[:60]}. {f'There are: {known}' if known else 'There are none'}.")
        for repeat, typed in places[name]:
            values = changes.setdefault(repeat.number, {})[typed] = _parsed(name, text, typed)
            relabelled |= {} if typed.is_list else {str(typed.values[0]): values[0]}
    return [_changed(repeat, changes.get(repeat.number, {})) for repeat in repeats], relabelled


def still_typed(assumptions: Sequence[Assumption], typed: Sequence[Typed]) -> list[Assumption]:
    """Those that are about a value in one of those places, or about no value."""
    keys = {key_of(part) for each in typed for value in each.values for part in [value, *str(value).split("|")]}
    return [each for each in assumptions if not each.is_of_values or keys & set(map(key_of, each.values))]


def _is_on(assumption: Assumption, typed: Typed) -> bool:
    return assumption.is_of_values and set(map(key_of, assumption.values)) == set(map(key_of, typed.values))


def _places(repeats: Sequence[Repeat], columns: Collection[str]) -> Places:
    """By name. The same value under the same name is one setting, in whichever steps it stands."""
    places: Places = {}
    for repeat in repeats:
        for typed in typed_in(repeat.call, repeat.dialect):
            is_named = typed.variable and not all(value in columns for value in typed.values)
            is_setting = is_named or typed.periods or any(_is_on(each, typed) for each in repeat.assumptions)
            if is_setting and typed.span and len(typed.values) <= MOST_VALUES:
                facts = (each.measure for each in repeat.assumptions if each.kind == "fact" and _is_on(each, typed))
                stem = typed.variable or typed.subject or next(facts, "period" if typed.periods else "value")
                names = numbered(stem.replace(" ", "_"))
                name = next(each for each in names if each not in places or places[each][0][1].values == typed.values)
                places.setdefault(name, []).append((repeat, typed))
    return places


def _changed(repeat: Repeat, changes: Mapping[Typed, list[Cell]]) -> Repeat:
    """A value that the user chose need only be in the data."""
    if not changes:
        return repeat
    spans = {typed.span for typed in changes}
    others = [typed for typed in typed_in(repeat.call, repeat.dialect) if typed.span not in spans]
    chosen = [
        each.but(values=values, is_chosen=True, proposal=[])
        for typed, values in changes.items()
        for each in repeat.assumptions
        if _is_on(each, typed) and (each.kind in ("present", "matched") or _must_be_covered(each, typed))
    ]
    assumptions = [*chosen, *still_typed(repeat.assumptions, others)]
    return repeat.but(call=with_values(repeat.call, changes), assumptions=assumptions)


def _must_be_covered(assumption: Assumption, typed: Typed) -> bool:
    was_covered = assumption.span and typed.periods and covers(assumption.span, typed.periods[0])
    return bool(assumption.is_chosen or was_covered) and assumption.kind == "period" and "selects" in typed.uses


def _parsed(name: str, text: str, typed: Typed) -> list[Cell]:
    """The user's text as values of the old ones' kind."""
    if not text.strip() or len(text) > MOST_CHARACTERS or not text.isprintable():
        raise UserError(f"{name} needs a value on one line, such as {_text(typed.values)}.")
    parts = next(csv.reader([text.strip("[] ")], skipinitialspace=True)) if typed.is_list else [text]
    try:
        return [_value(part.strip(), typed) for part in parts or [""]]
    except ValueError as error:
        raise UserError(
            f"{name} cannot be {text[:60]}. Write it as its old value was: {_text(typed.values)}."
        ) from error


def _value(text: str, typed: Typed) -> Cell:
    if typed.periods:
        old = typed.periods[0]
        new = period_of(text, typed.subject) or period_of(text, typed.variable)
        if not new or (old.has_year and not new.has_year) or new.months != old.months:
            raise ValueError
        return replace(old, start=new.start).written
    if isinstance(typed.values[0], str):
        return text
    if not math.isfinite(number := float(text.replace("_", ""))):
        raise ValueError
    return int(number) if number.is_integer() and isinstance(typed.values[0], int) else number


def _text(values: Sequence[Cell]) -> str:
    texts = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in values]
    return ", ".join(f'"{text}"' if "," in text and values[1:] else text for text in texts)
