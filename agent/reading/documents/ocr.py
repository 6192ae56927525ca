"""Reads a page's pixels with RapidOCR, whose models come in its wheel. Runs in a child process only."""

import math
from collections.abc import Iterator
from functools import cache
from statistics import fmean, median
from typing import Any, NamedTuple

from PIL import Image
from rapidocr import RapidOCR

from agent.reading.documents.ocr_corrections import corrected_words
from agent.reading.documents.pictures import LONGEST_READING_SIDE, READING_SIDE, image_to_read
from agent.reading.documents.words import PageWords, Point, Size, Word, turned_word

SURE = 0.9  # mean confidence above which no other way up is tried
LEGIBLE = 0.5
OVERLAP = 150  # pixels
MOST_STRIPS = 20_000  # RapidOCR drops any beyond, and its own 1,000 is fewer than a dense table's cells


class _Strip(NamedTuple):
    """One run of text as OCR found it."""

    corners: list[Point]  # clockwise from the top left
    text: str
    confidence: float
    letters: list[list[Point]]  # the corners of each letter but the spaces

    @property
    def length(self) -> float:
        return math.dist(self.corners[0], self.corners[1])

    @property
    def height(self) -> float:
        return math.dist(self.corners[0], self.corners[3])


@cache
def _engine() -> RapidOCR:
    # Its classifier turns single strips over, and a 6 into a 9; whole pages are turned here instead.
    return RapidOCR(
        params={
            "Global.use_cls": False,
            "Global.text_score": 0,
            "Global.max_side_len": LONGEST_READING_SIDE,
            "Global.log_level": "critical",
            "Det.max_candidates": MOST_STRIPS,
        }
    )


def page_words(path: str, is_pdf: bool, number: int) -> PageWords:
    """The words that OCR finds on a page, whichever way up it lies."""
    return _words_in(image_to_read(path, is_pdf, number))


def picture_words(path: str, number: int) -> PageWords:
    """The words in the pictures on a PDF's typed page."""
    from agent.reading.documents import pdf

    return _words_in(pdf.render(path, number, READING_SIDE, with_text=False))


def _words_in(image: Image.Image) -> PageWords:
    quarter, strips = _right_way_up(image)
    strips = [strip for strip in strips if strip.confidence >= LEGIBLE]
    tilt = _tilt(strips)
    size = image.size[::-1] if quarter % 180 else image.size
    words = [word for strip in strips for word in _words(strip, tilt, size)]
    return PageWords(corrected_words(words), image.size, quarter + tilt)


def _read(image: Image.Image) -> list[_Strip]:
    """The picture's strips of text. A tall one is read in slices, for the detector overlooks text in a large one."""
    if image.height <= READING_SIDE:
        return _read_slice(image, 0)
    step = READING_SIDE - 2 * OVERLAP
    return [
        strip
        for top in range(0, image.height, step)
        for strip in _read_slice(image, top - OVERLAP)
        if top <= fmean(y for _, y in strip.corners) < top + step
    ]


def _read_slice(image: Image.Image, top: int) -> list[_Strip]:
    height = min(image.height - top, READING_SIDE)
    # RapidOCR enlarges a picture until its short side is 736 pixels, which would make a thin one enormous.
    paper = Image.new("RGB", (max(image.width, height // 4), max(height, image.width // 8)), "white")
    paper.paste(image, (0, -top))
    found: Any = _engine()(paper, return_word_box=True, return_single_char_box=True)
    if not getattr(found, "txts", None):
        return []

    def placed(corners: Any) -> list[Point]:
        return [(float(x), float(y) + top) for x, y in corners]

    return [
        _Strip(placed(box), text, score, [placed(corners) for letter, _, corners in letters if letter.strip()])
        for box, text, score, letters in zip(found.boxes, found.txts, found.scores, found.word_results, strict=True)
    ]


def _right_way_up(image: Image.Image) -> tuple[int, list[_Strip]]:
    """The turn that sets the page upright, judged by the strips' shape and legibility, and the strips read so."""
    first = _read(image)
    readings = {}
    for quarter in (90, 270) if sum(map(_upright_excess, first)) > 0 else (0, 180):
        readings[quarter] = _read(image.rotate(quarter, expand=True)) if quarter else first
        if not first or _confidence(readings[quarter]) >= SURE:
            break
    return max(readings.items(), key=lambda reading: _confidence(reading[1]))


def _upright_excess(strip: _Strip) -> float:
    xs, ys = zip(*strip.corners, strict=True)
    return (max(ys) - min(ys)) - (max(xs) - min(xs))


def _confidence(strips: list[_Strip]) -> float:
    weights = [max(strip.length, strip.height) for strip in strips]
    return fmean([strip.confidence for strip in strips], weights) if strips else 0


def _tilt(strips: list[_Strip]) -> float:
    """Degrees by which the lines slope down to the right. Only long strips show it."""
    long = sorted((strip for strip in strips if strip.length > 3 * strip.height), key=lambda strip: -strip.length)
    ends = [strip.corners[:2] for strip in long[: max(5, len(long) // 3)]]
    return median(math.degrees(math.atan2(y1 - y0, x1 - x0)) for (x0, y0), (x1, y1) in ends) if ends else 0.0


def _words(strip: _Strip, tilt: float, size: Size) -> Iterator[Word]:
    start = 0
    for text in strip.text.split():
        letters = strip.letters[start : start + len(text)] or [strip.corners]
        start += len(text)
        yield turned_word(text, [corner for letter in letters for corner in letter], tilt, size)
