"""Finds an answer's quotations on the pages that were read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from agent.core.records import Figure
from agent.footnotes.pages import SourcePage
from agent.footnotes.prose import Sentence

_QUOTED = re.compile(r'"([^"\n]{12,600})"|[“„«]([^“”„«»\n]{12,600})[”“»]|^ {0,3}> +([^"“\n]{12,600})$', re.MULTILINE)
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?|\[[^\]]*\]|\*+")
_FEWEST_WORDS = 3


def quotations_in(answer: str, sentences: Sequence[Sentence], pages: Sequence[SourcePage]) -> Iterator[Figure]:
    """Quotation marks also set off names and paraphrases, so words that are on no page raise no alarm."""
    if not pages:
        return
    prose = {offset for sentence in sentences if not sentence.is_fenced for offset in sentence.offsets}
    ranked = sorted(pages, key=lambda page: -page.standing)
    for quoted in _QUOTED.finditer(answer):
        start = quoted.start(quoted.lastindex or 0)
        for part in _ELLIPSIS.split(quoted[quoted.lastindex or 0]):
            text = part.strip(" \r.,;:")
            start = answer.index(text, start)
            if len(text.split()) >= _FEWEST_WORDS and start in prose and not re.search(r"[|`]", text):
                yield from _found(text, start, ranked)
            start += len(text)


def _found(text: str, start: int, pages: Sequence[SourcePage]) -> Iterator[Figure]:
    pattern = _pattern(text)
    for page in pages:
        if pattern and (found := pattern.search(page.passage.text)):
            words = " ".join(found[0].split())
            cited = page.citation(words, found.start(), found.start() + 1)
            yield Figure(
                text=text,
                start=start,
                end=start + len(text),
                traced=True,
                basis="page",
                kind="quotation",
                source=f"“{words}”",
                **cited,
            )
            return


def _pattern(text: str) -> re.Pattern[str] | None:
    """The same words and numbers in the same order, whatever the case, punctuation, line ends and hyphenation."""
    words = re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+", unicodedata.normalize("NFKC", text))
    if len(words) < _FEWEST_WORDS:
        return None
    parts = [re.escape(word) if word[0].isdecimal() else r"(?:[-\xad]\s*)?".join(word) for word in words]
    return re.compile(r"(?<!\w)(?<!\d[.,])" + r"[\W_]{0,8}".join(parts) + r"(?![.,]?\d|\w)", re.IGNORECASE)
