"""The deck's theme and layouts, so that a slide which the user adds looks like the rest. Sizes are in points."""

import re
from typing import Any

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from agent.core.display.charts import PALETTE
from agent.exports.house import FONT, INK, NAVY, SOFT, WASH

Box = tuple[float, float, float, float]  # left, top, width and height

SLIDE_WIDTH, SLIDE_HEIGHT = 960, 540
LEFT, WIDTH = 48, 864
TOP, BOTTOM = 122, 516  # of the content, with its sources
KICKER: Box = (LEFT, 26, WIDTH, 18)
HEADLINE: Box = (LEFT, 46, WIDTH, 62)
COVER_TITLE: Box = (72, 130, 816, 170)
COVER_DETAILS: Box = (72, 320, 816, 130)
NUMBER: Box = (LEFT + WIDTH - 30, BOTTOM - 12, 30, 12)
HEADLINE_SIZE, COVER_SIZE, BODY_SIZE = 24, 38, 18
COVER, WITH_TEXT, TITLE_ONLY = "Title Slide", "Title and Content", "Title Only"

COLOURS = {"dk1": INK, "lt1": "FFFFFF", "dk2": NAVY, "lt2": WASH}
COLOURS |= {f"accent{number}": colour[1:].upper() for number, colour in enumerate(PALETTE[:6], 1)}


def blank_deck() -> Any:
    deck: Any = Presentation()
    deck.slide_width, deck.slide_height = Pt(SLIDE_WIDTH), Pt(SLIDE_HEIGHT)
    deck.element.sldSz.attrib.pop("type", None)  # It says 4:3.
    _set_theme(deck.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    for layout in list(deck.slide_layouts):
        if layout.name not in (COVER, WITH_TEXT, TITLE_ONLY):
            deck.slide_layouts.remove(layout)
    for layout in (deck.slide_master, *deck.slide_layouts):
        for shape in list(layout.placeholders):
            _arrange(shape)
    cover = deck.slide_layouts.get_by_name(COVER).background.fill
    cover.solid()
    cover.fore_color.rgb = RGBColor.from_string(NAVY)
    return deck


def place(shape: Any, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def fill_box(frame: Any, anchor: MSO_ANCHOR) -> None:
    """Lets text use the whole of its box, at the size that it is given."""
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    frame.word_wrap, frame.auto_size, frame.vertical_anchor = True, MSO_AUTO_SIZE.NONE, anchor


def _set_theme(part: Any) -> None:
    theme = re.sub(r'(<a:m..orFont>\s*<a:latin typeface=")[^"]*', rf"\g<1>{FONT}", part.blob.decode())
    for name, colour in COLOURS.items():
        theme = re.sub(rf"(?s)<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour}"/></a:{name}>', theme)
    part.blob = theme.encode()


def _arrange(shape: Any) -> None:
    body: Box = (LEFT, TOP, WIDTH, BOTTOM - TOP - 24)
    looks = {
        PP_PLACEHOLDER.TITLE: (HEADLINE, MSO_ANCHOR.TOP, HEADLINE_SIZE, NAVY, 'algn="l"'),
        PP_PLACEHOLDER.CENTER_TITLE: (COVER_TITLE, MSO_ANCHOR.BOTTOM, COVER_SIZE, "FFFFFF", 'algn="l"'),
        PP_PLACEHOLDER.SUBTITLE: (COVER_DETAILS, MSO_ANCHOR.TOP, 16, "C9D6E0", 'algn="l" marL="0" indent="0"'),
        PP_PLACEHOLDER.BODY: (body, MSO_ANCHOR.TOP, BODY_SIZE, INK, ""),
        PP_PLACEHOLDER.OBJECT: (body, MSO_ANCHOR.TOP, BODY_SIZE, INK, ""),
        PP_PLACEHOLDER.SLIDE_NUMBER: (NUMBER, MSO_ANCHOR.BOTTOM, 9, SOFT, 'algn="r"'),
    }
    if (kind := shape.placeholder_format.type) not in looks:
        shape.element.getparent().remove(shape.element)
        return
    box, anchor, size, colour, layout = looks[kind]
    place(shape, box)
    fill_box(shape.text_frame, anchor)
    is_title = kind in (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
    [old] = shape.element.xpath("p:txBody/a:lstStyle")
    new = f"""<a:lstStyle {nsdecls("a")}><a:lvl1pPr {layout}>{"<a:buNone/>" * bool(layout)}
    <a:defRPr sz="{size * 100}" b="{is_title:d}"><a:solidFill><a:srgbClr val="{colour}"/></a:solidFill></a:defRPr>
    </a:lvl1pPr></a:lstStyle>"""
    old.getparent().replace(old, parse_xml(new))
