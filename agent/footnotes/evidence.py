"""What an answer may rest on: results, pages, profiles and the user's words."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import islice

from agent.core.notation.amounts import Amount, find_amounts
from agent.core.notation.dates import YEAR
from agent.core.notation.scales import stated_scales
from agent.core.records import File, Passage, Step
from agent.footnotes import collecting
from agent.footnotes.citations import Address
from agent.footnotes.matrices import Matrix
from agent.footnotes.non_figures import Vocabulary
from agent.footnotes.pages import SourcePage, pages_of
from agent.footnotes.words import MEASURES, is_english, keys_of

_RECENT = 12  # matrices


@dataclass(frozen=True)
class Evidence:
    steps: Sequence[Step] = ()  # the whole conversation's, in order
    files: Sequence[File] = ()
    passages: Sequence[Passage] = ()  # pages that went into the prompt whole
    user_words: Sequence[str] = ()  # questions and custom instructions
    whole: Callable[[Step], Step] = lambda step: step  # gives the cells of a step that is only an outline
    first_step: int = 0  # of this answer; earlier ones were taken for other questions


class Sources:
    """The evidence, made ready to search. A step is only looked into when a figure leads there."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.steps = [step for step in evidence.steps if step.ok]
        self.tables = {table.name: table for file in evidence.files for table in file.tables}
        self.tables |= {table.name: table for step in self.steps for table in step.tables_found}
        self.categories = {
            column.name: column.values if column.type == "text" else []
            for table in self.tables.values()
            for column in table.columns
        }
        for review in filter(None, (step.review for step in self.steps)):
            self.categories |= {
                field.name: review.labels for field in review.fields if field.name not in self.categories
            }
        self._matrices: dict[int, list[Matrix]] = {}

    def results(self, before: float = math.inf) -> Iterator[Matrix]:
        """The latest first."""
        return (matrix for step in reversed(self.steps) if step.number < before for matrix in self.matrices(step))

    def matrices(self, step: Step) -> list[Matrix]:
        if step.number not in self._matrices:
            matrices = collecting.step_matrices(self.evidence.whole(step), self.categories, self._scales(step))
            self._matrices[step.number] = [matrix for matrix in matrices if matrix.rows]
        return self._matrices[step.number]

    def step(self, number: int) -> Step | None:
        return next((step for step in self.steps if step.number == number), None)

    def page_at(self, address: Address) -> SourcePage | None:
        pages = [page for page in self.pages if (page.step.number if page.step else 0) == address.step]
        return dict(enumerate(pages, 1)).get(address.line)

    def files_behind(self, matrix: Matrix) -> set[str]:
        """The files that it was made from. Empty if they are not all known, as where it builds on another step."""
        used = matrix.step.tables_used.keys() if matrix.step else set()
        if matrix.file or not (matrix.step and used <= self.tables.keys()):
            return set(filter(None, [matrix.file]))
        files = {file.name for file in self.evidence.files if any(table.name in used for table in file.tables)}
        return files | {page.file for page in matrix.step.pages}

    @cached_property
    def profiles(self) -> list[Matrix]:
        matrices = [matrix for file in self.evidence.files for matrix in collecting.file_matrices(file)]
        for step in self.steps:
            file = step.pages[0].file if step.pages else None
            matrices += [
                matrix for table in step.tables_found for matrix in collecting.table_matrices(table, file, step)
            ]
        matrices += [collecting.step_facts(step) for step in reversed(self.steps)]
        return [matrix for matrix in matrices if matrix.rows]

    @cached_property
    def pages(self) -> list[SourcePage]:
        return pages_of(self.steps, self.evidence.passages)

    @cached_property
    def user_amounts(self) -> list[Amount]:
        texts = self.evidence.user_words
        return [amount for text in texts for amount in find_amounts(text, english=is_english(text))]

    @cached_property
    def labels(self) -> str:
        """The names that the answer is likely to use, a line each."""
        recent = [
            matrix.text for matrix in islice(self.results(), _RECENT) if matrix.kind == "grid" and not matrix.is_filled
        ]
        axes = [axis for matrix in islice(self.results(), _RECENT) for axis in matrix.axes if axis.counted]
        recent += [f"{n} {noun}" for axis in axes for n in axis.positions for noun in (axis.counted, axis.heading)]
        values = [value for name, values in self.categories.items() for value in (name, *values)]
        files = [word for file in self.evidence.files for word in re.split(r"[\W_]", file.name)]
        return "\n" + "\n".join([*recent, *values, *files]).replace("–", "-").casefold() + "\n"

    def is_name(self, words: str) -> bool:
        """Whether a label holds these words."""
        words = words.replace("–", "-").casefold()
        return any(f"{before}{words}{after}" in self.labels for before in "\n " for after in "\n ")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.is_name, lambda key: key in self._numbered, lambda year: year in self._years)

    @cached_property
    def _numbered(self) -> set[str]:
        """The headings under which rows go by a number."""
        axes = (axis for matrix in islice(self.results(), _RECENT) for axis in matrix.axes if axis.by_row)
        return {key for axis in axes if axis.labels[0].isdecimal() for key in keys_of(axis.heading)[:1]} - MEASURES

    @cached_property
    def _years(self) -> set[int]:
        """Those that the data, the pages or the user speak of, and a few on either side."""
        columns = [column for table in self.tables.values() for column in table.columns]
        texts = [self.labels, *self.evidence.user_words, *(page.passage.text for page in self.pages)]
        texts += [
            f"{each.minimum} {each.maximum}" for each in columns if "date" in each.type or "year" in each.name.lower()
        ]
        years = {int(year) for text in texts for year in re.findall(rf"(?<![\d.,]){YEAR}(?![.,]?\d)", text)}
        return {year + step for year in {*years, date.today().year} for step in range(-3, 4)}

    def _scales(self, step: Step) -> frozenset[float]:
        """Those of the tables that it read. Arithmetic on typed or earlier numbers may be in any that was stated."""
        if step.tool == "divide":
            return frozenset()
        tables = [self.tables[name] for name in step.tables_used if name in self.tables]
        scales = {scale for table in tables or self.tables.values() for scale in collecting.table_scales(table)}
        if step.pages or not tables:
            scales |= {scale for page in self.pages for scale in page.scales}
        return frozenset(scales | stated_scales("\n".join(self.evidence.user_words)))
