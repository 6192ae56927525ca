"""The memo's page and its Word styles. All of its look is here, so a reader can restyle it as any document."""

from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Emu, Mm, Pt, RGBColor

from agent.exports.house import ACCENT, ALARM, ALARM_WASH, CELL_PADDING, FONT, INK, NAVY, RULE, SOFT, WASH

WIDTH = 468  # points between the margins, which suits Letter as well as A4
TABLE_SIZE = 9
TABLE_STYLE = "Memo Table"

# Each paragraph style's size, colour, boldness, and points before and after.
PARAGRAPHS = {
    "Normal": (10.5, INK, False, 0, 0),
    "Body Text": (10.5, INK, False, 0, 8),
    "Memo Label": (9, ACCENT, True, 0, 4),
    "Title": (22, NAVY, True, 0, 10),
    "Memo Field": (10, INK, False, 0, 3),
    "Heading 1": (13.5, NAVY, True, 18, 6),
    "Heading 2": (11, NAVY, True, 10, 4),
    "Quote": (10.5, SOFT, False, 0, 8),
    **{f"List {kind}{level}": (10.5, INK, False, 0, 4) for kind in ("Bullet", "Number") for level in ("", " 2", " 3")},
    "Caption": (9.5, INK, True, 10, 4),
    "Figure": (10.5, INK, False, 4, 0),
    "Table Text": (TABLE_SIZE, None, None, 1.8, 1.8),
    "Table Number": (TABLE_SIZE, None, None, 1.8, 1.8),
    "Source": (8, SOFT, False, 4, 10),
    "Preformatted": (9, INK, False, 0, 8),
    "footnote text": (8, SOFT, False, 0, 2),
    "Footer": (8, SOFT, False, 0, 0),
}
TABLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="MemoTable">
<w:name w:val="{TABLE_STYLE}"/><w:basedOn w:val="TableNormal"/>
<w:tblPr>
  <w:tblBorders>
    <w:bottom w:val="single" w:sz="6" w:color="{NAVY}"/><w:insideH w:val="single" w:sz="4" w:color="{RULE}"/>
  </w:tblBorders>
  <w:tblCellMar>
    <w:left w:w="{CELL_PADDING * 20}" w:type="dxa"/><w:right w:w="{CELL_PADDING * 20}" w:type="dxa"/>
  </w:tblCellMar>
</w:tblPr>
<w:tblStylePr w:type="firstRow">
  <w:rPr><w:b/></w:rPr>
  <w:tcPr>
    <w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="{NAVY}"/></w:tcBorders>
    <w:shd w:val="clear" w:color="auto" w:fill="{WASH}"/><w:vAlign w:val="bottom"/>
  </w:tcPr>
</w:tblStylePr>
</w:style>"""


def blank_memo() -> Any:
    memo = docx.Document()
    page = memo.sections[0]
    page.page_width, page.page_height, page.top_margin, page.bottom_margin = Mm(210), Mm(297), Mm(22), Mm(22)
    page.left_margin = page.right_margin = Emu((Mm(210) - Pt(WIDTH)) // 2)
    styles = memo.styles
    for name, (size, colour, is_bold, before, after) in PARAGRAPHS.items():
        style = _style(styles, name, WD_STYLE_TYPE.PARAGRAPH)
        for old in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
            old.getparent().remove(old)
        style.font.name, style.font.size, style.font.bold = FONT, Pt(size), is_bold or None
        style.font.color.rgb = colour and RGBColor.from_string(colour)
        layout = style.paragraph_format
        layout.space_before, layout.space_after = Pt(before), Pt(after)
        layout.line_spacing = 1.12 if name.startswith(("Body", "List")) else 1
    for name in ("Caption", "Figure", "Memo Label"):
        styles[name].paragraph_format.keep_with_next = True
    styles["Quote"].paragraph_format.left_indent = Pt(18)
    styles["Preformatted"].font.name = "Courier New"
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles["Memo Field"].paragraph_format.left_indent = Pt(54)
    styles["Memo Field"].paragraph_format.first_line_indent = Pt(-54)
    tabs = styles["Footer"].paragraph_format.tab_stops
    tabs.clear_all()
    tabs.add_tab_stop(Pt(WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    _add_character_styles(styles)
    styles.element.append(parse_xml(TABLE))
    for setting in memo.settings.element.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(qn("w:val"), "15")  # or Word opens it in Compatibility Mode
    return memo


def _add_character_styles(styles: Any) -> None:
    reference = _style(styles, "footnote reference", WD_STYLE_TYPE.CHARACTER).font
    reference.superscript, reference.color.rgb = True, RGBColor.from_string(ACCENT)
    alarm = _style(styles, "Unsourced", WD_STYLE_TYPE.CHARACTER)
    alarm.font.bold, alarm.font.color.rgb = True, RGBColor.from_string(ALARM)
    alarm.element.rPr.append(parse_xml(f'<w:shd {nsdecls("w")} w:val="clear" w:color="auto" w:fill="{ALARM_WASH}"/>'))


def _style(styles: Any, name: str, kind: WD_STYLE_TYPE) -> Any:
    if name in styles:
        return styles[name]
    style = styles.add_style(name, kind, builtin=name.startswith("footnote"))
    style.style_id = name.title().replace(" ", "")
    style.base_style = styles["Normal"] if kind == WD_STYLE_TYPE.PARAGRAPH else None
    return style
