"""A PDF's text, pictures and table areas, by PyMuPDF. Runs in a child process only."""

import importlib
import io
import re
from collections import Counter
from statistics import median
from typing import TYPE_CHECKING, Any

import pymupdf

from agent.core.errors import UnreadableError
from agent.reading.documents.limits import check_page_count
from agent.reading.documents.reading_order import page_text
from agent.reading.documents.words import PageWords, Size, Word, text_of, turned_word

if TYPE_CHECKING:
    from PIL.Image import Image

STAMP_CHARACTERS = 300  # no more text than a scanner, a fax or a signing service adds to a picture of a page
SMALLEST_PICTURE = 0.01  # of a page, for its words to be searched

# Ligatures are spelled out, and a glyph with no known letter comes as U+FFFD.
_TEXT_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP
_LEADER = re.compile(r"\.{4,}|…{2,}|_{4,}")
_LINE_POINTS, _MARGIN_POINTS = 14, 60


def open_pdf(path: str) -> pymupdf.Document:
    try:
        document = pymupdf.open(path, filetype="pdf")
    except pymupdf.FileDataError:
        raise UnreadableError("is damaged, or is not a PDF. Download or export it again.") from None
    if document.needs_pass:
        document.close()
        raise UnreadableError("is locked with a password. Open it, save or print a copy without one, and add that.")
    return document


def inspect(path: str) -> tuple[int, list[str]]:
    """The number of pages, and notes for the user."""
    with open_pdf(path) as document:
        count = document.page_count
        if not document.is_pdf:
            raise UnreadableError("is not a PDF, though it is named like one. Give it its right extension.")
        if not count:
            raise UnreadableError("is damaged or empty: it has no pages. Download or export it again.")
        check_page_count(count)
        mended = "The file is damaged, and was read as far as it could be mended. Check that no page is missing."
        return count, [mended] if document.is_repaired else []


def texts(path: str, first: int, last: int) -> list[tuple[str | None, bool]]:
    """Each page's text, or None where it must be read as a picture, and whether the page is a scan."""
    with open_pdf(path) as document:
        return [_text(page) for page in document.pages(first - 1, last)]


def _text(page: pymupdf.Page) -> tuple[str | None, bool]:
    text = page_text(_page_words(page).words)
    is_picture = (len(text) <= STAMP_CHARACTERS or bool(page.get_images())) and _pictured(page) > 0.4
    if is_picture and _has_hidden_text(page):
        return text, True
    garbled = text.count("\ufffd") > 0.2 * len(text)
    drawn = not text and (_pictured(page) or page.get_cdrawings())  # letters may be drawn as outlines
    return (None, True) if garbled or drawn or (is_picture and len(text) <= STAMP_CHARACTERS) else (text, False)


def _pictured(page: pymupdf.Page) -> float:
    """The share of the page that pictures cover."""
    return sum(pymupdf.Rect(image["bbox"]).get_area() for image in page.get_image_info()) / page.rect.get_area()


def _has_hidden_text(page: pymupdf.Page) -> bool:
    """Whether text lies unseen over the picture, as a scanner's own OCR does."""
    return any(span["type"] == 3 for span in page.get_texttrace())


def has_pasted_picture(path: str, number: int) -> bool:
    """Whether a picture is large enough to be of a table, and is no backdrop to the page's text."""
    with open_pdf(path) as document:
        return 0.1 < _pictured(document[number - 1]) < 0.8


def pictures(path: str, first: int, last: int) -> list[list[str]]:
    """For each page, a digest of each picture that is large enough to hold words."""

    def large(page: pymupdf.Page, *, hashes: bool = False) -> list[Any]:
        least = SMALLEST_PICTURE * page.rect.get_area()
        return [image for image in page.get_image_info(hashes) if pymupdf.Rect(image["bbox"]).get_area() >= least]

    with open_pdf(path) as document:
        pages = (document[n] if document.get_page_images(n) else None for n in range(first - 1, last))
        return [
            [each["digest"].hex() for each in large(page, hashes=True)] if page and large(page) else []
            for page in pages
        ]


def page_words(path: str, number: int) -> PageWords:
    with open_pdf(path) as document:
        return _page_words(document[number - 1])


def _page_words(page: pymupdf.Page) -> PageWords:
    found = page.get_text("words", flags=_TEXT_FLAGS)  # placed as if the page had no /Rotate
    angle = _text_angle(found)
    words = list(dict.fromkeys([Word._make(word[:5]) for word in found]))
    text = text_of(words)
    if _LEADER.search(text) or ". . . ." in text:
        words = [part for word in words if word.text != "." for part in _without_leader(word)]
    if angle:
        stored = page.rect * page.derotation_matrix
        size = stored.width, stored.height
        words = [turned_word(word.text, [word[:2], word[2:4]], angle, size) for word in words]
    return PageWords(words, (page.rect.width, page.rect.height), (angle + page.rotation) % 360)


def _text_angle(found: list[Any]) -> int:
    """The quarter turn that levels most of the text, judged by where each next word of a line lies."""
    votes: Counter[int] = Counter()
    step = len(found) // 100 + 1
    for word, following in zip(found[::step], found[1::step], strict=False):
        if word[5:7] == following[5:7]:
            across, down = following[0] - word[0], following[1] - word[1]
            if abs(across) >= abs(down):
                votes[0 if across > 0 or following[4] >= "\u0590" else 180] += 1  # Hebrew and Arabic run leftwards
            else:
                votes[90 if down > 0 else 270] += 1
    return max(votes, key=votes.__getitem__, default=0)


def _without_leader(word: Word) -> list[Word]:
    """Drops the dots that lead the eye from a label to its figure."""
    if not _LEADER.search(word.text):
        return [word]
    label, *_, figure = _LEADER.split(word.text)
    letter = min((word.right - word.left) / len(word.text) * 2, word.height / 2)
    parts = (
        word._replace(right=word.left + letter * len(label), text=label),
        word._replace(left=word.right - letter * len(figure), text=figure),
    )
    return [part for part in parts if part.text]


def render(path: str, number: int, longest_side: int, *, with_text: bool = True) -> "Image":
    from PIL import Image

    with open_pdf(path) as document:
        page = document[number - 1]
        if not with_text:
            page.add_redact_annot(page.rect * page.derotation_matrix, fill=False)
            page.apply_redactions(pymupdf.PDF_REDACT_IMAGE_NONE, pymupdf.PDF_REDACT_LINE_ART_NONE)
        zoom = (longest_side - 0.01) / max(page.rect.width, page.rect.height)
        pixels = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
        return Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples)


def evident_fragments(path: str, number: int, by_ocr: bool) -> list[dict[str, Any]] | None:
    """The page's tables, or None if it takes the layout model to find them.

    They are found here because hundreds of pages' worth, in the app's own process, would slow every page of the app.
    """
    from agent.reading.documents.fragments import evident_areas, fragments_on
    from agent.reading.documents.fragments_json import fragment_to_json

    if not (words := page_words(path, number)).words:
        return []
    areas = evident_areas(words)
    return list(map(fragment_to_json, fragments_on(number, words, areas, by_ocr=by_ocr))) if areas else None


def table_areas(path: str, number: int, angle: float) -> list[Any]:
    """The layout model's tables on a page with a text layer."""
    with open_pdf(path) as document:
        page = document[number - 1]
        page.set_rotation(round(page.rotation - angle) % 360)
        page.remove_rotation()
        return _table_areas(page)


def areas_in_picture(picture: "Image", phrases: list[Word], size: Size) -> list[Any]:
    """The layout model's tables in a picture. It knows only pages, so the picture is set on one, under its text."""
    zoom = _LINE_POINTS / median(phrase.height for phrase in phrases)
    points = 0.68 * _LINE_POINTS
    place = pymupdf.Matrix(zoom, 0, 0, zoom, _MARGIN_POINTS, _MARGIN_POINTS)
    frame = pymupdf.Rect(0, 0, *size) * place
    paper = pymupdf.paper_rect("letter") | frame + _MARGIN_POINTS
    with pymupdf.open() as document:
        page = document.new_page(width=paper.width, height=paper.height)
        picture.save(encoded := io.BytesIO(), "JPEG", quality=90)
        page.insert_image(frame, stream=encoded.getvalue(), keep_proportion=False)
        shape = page.new_shape()
        for phrase in phrases:
            text = phrase.text.encode("latin-1", "replace").decode("latin-1")
            start = pymupdf.Point(phrase.left, phrase.y + 0.39 * points / zoom) * place
            stretch = (phrase.right - phrase.left) * zoom / max(pymupdf.get_text_length(text, fontsize=points), 1)
            shape.insert_text(start, text, fontsize=points, render_mode=3, morph=(start, pymupdf.Matrix(stretch, 1)))
        shape.commit()
        return [[[(at - _MARGIN_POINTS) / zoom for at in places] for places in table] for table in _table_areas(page)]


def _table_areas(page: pymupdf.Page) -> list[Any]:
    """For each table, the places of the lines between its columns and between its rows, edges included."""
    importlib.import_module("pymupdf.layout")
    page.get_layout(return_raw=True)
    groups: Any = page.layout_information
    found = []
    for group in groups:
        if grid := group.get("table_grid"):
            left, top, right, bottom = group["group_bbox"][:4]
            xs = [left, *(left + x for x in grid.v_lines), right]
            ys = [top, *(top + y for y in grid.h_lines), bottom]
            found.append([sorted(map(float, xs)), sorted(map(float, ys))])
    return found
