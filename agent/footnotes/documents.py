"""Which file the wording gives a figure to: by its name, or by a name or a code that only that document has."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from agent.footnotes.binding import Strength
from agent.footnotes.claims import Claim
from agent.footnotes.evidence import Sources
from agent.footnotes.judging import Judge
from agent.footnotes.matrices import Matrix
from agent.footnotes.prose import Sentence

_CODE_LIKE = re.compile(r"[^\W\d]_|_[^\W\d]")  # "scan_12" is a file even with no ".jpg"; "report" need not be
_REFERENCE = re.compile(r"\b[A-Z]{2,5}-\d{3,}\b")
_LETTERHEAD = re.compile(r"\s*([A-Z][a-z]{3,})(?= [A-Z&])")  # "Acme", of "Acme Supplies"


class NamedFiles:
    def __init__(self, sources: Sources, claims: Mapping[Sentence, Sequence[Claim]]) -> None:
        self._files = _files_by_name(sources)
        names = list(self._files)
        # Files as the rows of a matrix, so that wording binds to a file just as it does to a row.
        listing = Matrix("grid", ["file", "value"], [[name, 0] for name in names], 1, categories={"file": names})
        self._judge = Judge(listing, claims)

    def of(self, claim: Claim, *, on_pages: bool = False) -> set[str]:
        """The files that the wording mentions for it. "Acme" tells pages apart, but may well be in a ledger too."""
        sentence, bindings = claim.sentence, self._judge.things(claim).values() if self._files else ()
        text = "\n".join(part.text for part in (*sentence.with_labels, *sentence.row, *sentence.context)).casefold()
        names = [name for binding in bindings for name in binding.labels if name.casefold() in text]
        return {self._files[name] for name in names if on_pages or self._files[name].startswith(name)}

    def required(self, claim: Claim, *, on_pages: bool) -> set[str]:
        """Those that it must come from. In "a.pdf gives 5, and last year's was 7", the 7 may be from anywhere."""
        if not (files := self.of(claim, on_pages=on_pages)):
            return files
        (binding,) = self._judge.things(claim).values()
        is_first = all(
            self.of(other, on_pages=on_pages) != files for other in claim.figures[: claim.figures.index(claim)]
        )
        return files if binding.strength > Strength.CARRIED or (is_first and not binding.is_compared) else set()


def _files_by_name(sources: Sources) -> dict[str, str]:
    texts: dict[str, str] = {}
    for page in sorted(sources.pages, key=lambda page: page.passage.page):
        texts[page.passage.file] = f"{texts.get(page.passage.file, '')}{page.passage.text}\n"
    files = {*texts, *(file.name for file in sources.evidence.files)}
    names = {stem: file for file in files if _CODE_LIKE.search(stem := PurePath(file).stem)}
    marks = {file: {*_REFERENCE.findall(text), *_LETTERHEAD.findall(text[:40])[:1]} for file, text in texts.items()}
    uses = Counter(mark for own in marks.values() for mark in own)
    for file, own in marks.items() if len(texts) > 1 else ():
        others = "\n".join(text for name, text in texts.items() if name != file)
        names |= {mark: file for mark in own if uses[mark] == 1 and mark not in others}
    return names | {file: file for file in files} if len(files) > 1 else {}
