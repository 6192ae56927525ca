"""Finds the words in a text that were true of the old files, and may not be of new ones."""

import re
from collections.abc import Collection, Iterator, Sequence

from agent.core.names import holds_any
from agent.core.notation.dates import YEAR
from agent.core.notation.months import month_words
from agent.core.notation.periods import Period, period_of
from agent.core.records import Cell, File, Step
from agent.footnotes.words import SUPERLATIVE, TOTALS, is_english

NAME, NUMBER = "\ufff9", "\ufffa"  # stand for the fields of a template

_DIRECTIONS = (
    r"rose|ris(?:e[sn]?|ing)|f[ae]ll(?:s|en|ing)?|gr[eo]w(?:s|n|ing)?|shr[aiu]nk\w*|drop(?:s|ped)?|declin\w+"
    r"|(?:in|de)creas\w+|climb\w*|jump\w*|dip(?:s|ped)?|slip\w*|slid|improv\w+|worse\w*|gain\w*|surge\w*"
    r"|(?<!make )(?<!makes )(?<!made )(?<!add )(?<!adds )up(?! to)|(?<!broken )(?<!breaks )down|recover\w*|▲|▼|↑|↓"
    r"|exceed\w*|short|shortfall|surplus|deficit|(?:over|under)spen\w+|(?:un)?favou?rabl[ey]|adverse|missed|beat"
    r"|flat|unchanged|steady|doubled|halved|twice|positive\w*|negative\w*|significant\w*|strong|weak|ties|reconciles"
    rf"|(?:over|under|above|below|within|on)(?=[ -](?:\w+ )?(?:budget|plan|target|forecast|average|last|prior|by)\b)"
    rf"|(?:loss|lost)(?= (?:of )?\W?[{NUMBER}\d])"
    rf"|(?:above|below)(?= {NUMBER})|(?:there (?:is|are|was|were)|ha[sd]|have) no|none|matches"
)
# Beside a name that the code fills in, these are as true as the code's sorting.
_COMPARISONS = r"ahead|behind|higher|lower|larger|smaller|better|(?:more|less|fewer)(?! than [\d$€£])"
_STALE = re.compile(
    rf"(?i)(?<!\w)(?:{_DIRECTIONS}|(?:{_COMPARISONS})(?! (?:of |than )?\**{NAME}))(?!\w)|^\W*(?:yes|no)(?=[,.:])"
)
_RANKING = re.compile(rf"(?i)\b(?:leads?|led|wins?|won|trails?|lags?|top|first|second|last|{SUPERLATIVE})\b")
_PERIOD = re.compile(
    rf"\b(?:{YEAR}-\d\d(?:-\d\d)?|Q[1-4](?: {YEAR})?|H[12]|FY ?\d+|(?<![\d.,$€£]){YEAR}(?![.,]?\d)"
    rf"|(?P<word>[A-ZÀ-Þ][^\W\d_]+)(?: {YEAR})?)\b"
)
_COUNTS = "two three four five six seven eight nine ten eleven twelve both".split()  # noqa: SIM905
_MOST_LABELS = 2000


def stale_words(
    text: str, steps: Sequence[Step], files: Sequence[File], chosen: Collection[Cell] = (), asked: str = ""
) -> list[str]:
    """The labels, periods and directions in the text. With none, it can be said of other files too.

    `chosen` are values that the code still picks by name, so that they still hold. `asked` are the user's words.
    """
    if not is_english(text):
        return ["words that are not English"]
    picked = {str(value).casefold() for value in chosen}
    labels = [label for label in _labels(steps, files) if label in text]
    columns = {word for file in files for table in file.tables for each in table.columns for word in each.name.split()}
    found = []
    for sentence in re.split(r"(?<=[.!?])\s+|\n", text):
        names = [label for label in labels if holds_any(sentence, [label])]
        if NAME in text or NUMBER in text:  # In a sentence, unlike a title, a capital marks a name.
            known = columns | set(re.findall(r"\w+", " ".join([asked, *names])))
            names += [word for word in re.findall(r"(?<=[a-z,] )[A-ZÀ-Þ][a-z]\w+", sentence) if word not in known]
        is_ranked = _RANKING.search(sentence) and NAME not in sentence
        found += [name for name in names if not period_of(name) and (is_ranked or name.casefold() not in picked)]
        found += [each[0].strip(" *") for each in _STALE.finditer(sentence)]
    counts = (word for count, word in enumerate(_COUNTS, 2) if count not in chosen and word not in asked.casefold())
    found += [word for word in counts if re.search(rf"(?i)\b{word}\b", text)]
    return list(dict.fromkeys([*found, *periods_named(text, chosen)]))


def periods_named(text: str, chosen: Collection[Cell] = ()) -> list[str]:
    """The periods that the text names, other than those that the code picks."""
    picked = [period for value in chosen if (period := period_of(value, "year"))]
    named = (each[0] for each in _PERIOD.finditer(text) if not each["word"] or each["word"].lower() in month_words())
    return [name for name in dict.fromkeys(named) if not any(_is_same(period_of(name, "year"), p) for p in picked)]


def _is_same(named: Period | None, picked: Period) -> bool:
    if named is None or named.months != picked.months:
        return False
    return named.latest_by(picked.start).start == picked.start


def _labels(steps: Sequence[Step], files: Sequence[File]) -> Iterator[str]:
    """The files' names and categories, and the names that label the steps' results."""
    columns = [column for file in files for table in file.tables for column in table.columns]
    grids = [grid for step in steps for grid in step.grids if grid.role != "chart"]
    measures = {*(column.name for column in columns), *(name for grid in grids for name in grid.columns[:1])}
    cells = (cell for grid in grids for row in grid.rows[:_MOST_LABELS] for cell in row[grid.role == "filled" :])
    in_results = (cell for cell in cells if isinstance(cell, str) and cell[:1].isupper() and cell not in measures)
    in_files = (value for column in columns if column.type == "text" for value in column.values)
    for label in dict.fromkeys([*(file.name for file in files), *in_files, *in_results]):
        if len(label) > 1 and any(map(str.isalpha, label)) and label.casefold() not in TOTALS:
            yield label
