"""Pages as pixels, from an image or a PDF. Runs in a child process only."""

import base64
import io
from typing import Any, BinaryIO

from PIL import Image, ImageDraw, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from agent.core.errors import UnreadableError
from agent.reading.documents.limits import check_page_count
from agent.reading.documents.words import PageWords, Point, joined, lines_of, phrases_of

MAX_PIXELS = 210_000_000  # the largest phone cameras give 200 million
READING_SIDE, LONGEST_READING_SIDE = 2000, 8000

_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "HEIF")
_MARKER, _MARKER_EDGE = (255, 214, 0, 90), (226, 110, 0, 255)

Image.MAX_IMAGE_PIXELS = None  # `_open` has its own limit, and a message for it
register_heif_opener(thumbnails=False)


def _open(path: str | BinaryIO, number: int = 1) -> Image.Image:
    try:
        image = Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError("is damaged, or is not a PNG, JPEG, HEIC, WebP or TIFF image. Save it as one.") from None
    if number > 1:  # A HEIC opens at its main picture, which need not be its first.
        image.seek(number - 1)
    if image.width * image.height > MAX_PIXELS:
        size = f"{image.width:,} by {image.height:,} pixels"
        raise UnreadableError(f"is too large: {size}, where the limit is {MAX_PIXELS // 10**6} million. Scale it down.")
    return image


def inspect(path: str) -> tuple[int, list[str]]:
    """The number of pages, which only a TIFF can have several of, and notes for the user."""
    with _open(path) as image:
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    check_page_count(count)
    page_image(path, False, 1, 64)  # a file that was cut short shows only when decoded
    return count, [f"It has {count:,} pages."] if count > 1 else []


def page_image(path: str, is_pdf: bool, number: int, longest_side: int) -> Image.Image:
    if is_pdf:
        from agent.reading.documents import pdf

        return pdf.render(path, number, longest_side)
    return decoded(path, number, longest_side)


def decoded(path: str | BinaryIO, number: int, longest_side: int) -> Image.Image:
    """An image's page, upright and on white, at no more than that size."""
    with _open(path, number) as stored:
        stored.draft(None, (longest_side, longest_side))
        image = _on_paper(ImageOps.exif_transpose(stored))
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return image


def image_to_read(path: str, is_pdf: bool, number: int) -> Image.Image:
    """The page at a size that suits OCR. A long one, such as a scrolling screenshot, may be longer to stay legible."""
    image = page_image(path, is_pdf, number, READING_SIDE)
    if max(image.size) < READING_SIDE or min(image.size) >= READING_SIDE / 2:
        return image
    return page_image(path, is_pdf, number, min(READING_SIDE**2 // (2 * min(image.size)), LONGEST_READING_SIDE))


def _on_paper(image: Image.Image) -> Image.Image:
    """Eight-bit colour, with white behind whatever is transparent."""
    if image.mode.startswith("I;16"):
        image = image.point(lambda level: level / 257)
    if not image.has_transparency_data:
        return image.convert("RGB")
    paper = Image.new("RGB", image.size, "white")
    paper.paste(ink := image.convert("RGBA"), mask=ink)
    return paper


def jpeg(path: str, is_pdf: bool, number: int, longest_side: int, outlines: list[list[Point]]) -> str:
    """The page with those places highlighted, in base 64."""
    image = page_image(path, is_pdf, number, longest_side)
    pen = ImageDraw.Draw(image, "RGBA")
    for outline in outlines:
        corners = [(x * image.width, y * image.height) for x, y in outline]
        pen.polygon(corners, fill=_MARKER)
        pen.line([*corners, corners[0]], fill=_MARKER_EDGE, width=max(1, max(image.size) // 700))
    image.info.clear()  # a photo's comments are not sent on
    image.save(encoded := io.BytesIO(), "JPEG", quality=88)
    return base64.b64encode(encoded.getvalue()).decode()


def table_areas(path: str, is_pdf: bool, number: int, read: list[Any]) -> list[Any]:
    """The layout model's tables on a page that OCR read."""
    from agent.reading.documents import pdf

    page_words = PageWords.from_json(read)
    image = image_to_read(path, is_pdf, number)
    level = image.rotate(page_words.angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    phrases = [joined(phrase) for line in lines_of(page_words.words) for phrase in phrases_of(line)]
    return pdf.areas_in_picture(level, phrases, page_words.level_size)
