"""What python-docx has no call for: footnotes, native charts, fields, and rules."""

from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part, XmlPart
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt
from docx.text.paragraph import Paragraph

FOOTNOTES = f"""<w:footnotes {nsdecls("w")}>
<w:footnote w:type="separator" w:id="-1"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>
<w:footnote w:type="continuationSeparator" w:id="0"><w:p><w:r><w:continuationSeparator/></w:r></w:p></w:footnote>
</w:footnotes>"""
SEPARATORS = f'<w:footnotePr {nsdecls("w")}><w:footnote w:id="-1"/><w:footnote w:id="0"/></w:footnotePr>'
CHART = f"""<w:drawing {nsdecls("w", "wp", "a", "c", "r")}><wp:inline>
<wp:extent cx="{{width}}" cy="{{height}}"/><wp:docPr id="{{number}}" name="Chart {{number}}"/>
<a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart">
<c:chart r:id="{{relation}}"/>
</a:graphicData></a:graphic></wp:inline></w:drawing>"""


class Footnotes:
    def __init__(self, memo: Any) -> None:
        self._memo, self._notes, self._count = memo, parse_xml(FOOTNOTES), 0
        part = XmlPart(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, self._notes, memo.part.package)
        memo.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
        memo.settings.element.xpath("w:compat")[0].addprevious(parse_xml(SEPARATORS))

    def add(self, paragraph: Paragraph, text: str) -> None:
        """Ends the paragraph with a reference to a new footnote."""
        self._count += 1
        number = {qn("w:id"): str(self._count)}
        # The space keeps the number from reading as a power.
        paragraph.add_run("\u00a0", "footnote reference")
        paragraph.add_run(style="footnote reference").element.append(OxmlElement("w:footnoteReference", number))
        self._notes.append(note := OxmlElement("w:footnote", number))
        note.append(element := OxmlElement("w:p"))
        body = Paragraph(element, self._memo)
        body.style = "footnote text"
        body.add_run(style="footnote reference").element.append(OxmlElement("w:footnoteRef"))
        body.add_run(f" {text}")


def add_chart(paragraph: Any, chart: bytes, workbook: bytes, width: float, height: float) -> None:
    """`chart` knows its workbook as rId1. The size is in points."""
    document, package = paragraph.part, paragraph.part.package
    part = Part(package.next_partname("/word/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART, chart, package)
    data = Part(package.next_partname("/word/embeddings/data%d.xlsx"), CONTENT_TYPE.SML_SHEET, workbook, package)
    part.relate_to(data, RELATIONSHIP_TYPE.PACKAGE)
    relation = document.relate_to(part, RELATIONSHIP_TYPE.CHART)
    drawing = CHART.format(width=Pt(width), height=Pt(height), number=document.next_id, relation=relation)
    paragraph.add_run().element.append(parse_xml(drawing))


def add_field(paragraph: Any, instruction: str, value: str) -> None:
    """A value that Word keeps up to date, such as the number of a page or a table."""

    def add_mark(kind: str) -> None:
        paragraph.add_run().element.append(OxmlElement("w:fldChar", {qn("w:fldCharType"): kind}))

    add_mark("begin")
    paragraph.add_run().element.append(code := OxmlElement("w:instrText"))
    code.text = instruction
    add_mark("separate")
    paragraph.add_run(value)
    add_mark("end")


def rule_under(paragraph: Any, colour: str) -> None:
    border = f'<w:pBdr {nsdecls("w")}><w:bottom w:val="single" w:sz="10" w:space="10" w:color="{colour}"/></w:pBdr>'
    paragraph._p.get_or_add_pPr().append(parse_xml(border))


def number_from(paragraph: Any, start: int) -> None:
    """Gives an item of a numbered list the number that it was written with."""
    numbering = paragraph.part.numbering_part.element
    own = numbering.add_num(numbering.num_having_numId(paragraph.style.element.pPr.numPr.numId.val).abstractNumId.val)
    own.add_lvlOverride(0).add_startOverride(start)
    paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = own.numId


def mark_row(row: Any, *, is_header: bool) -> None:
    """Keeps a table's row on one page, and repeats a header on each."""
    for name in ["w:cantSplit", *["w:tblHeader"] * is_header]:
        row._tr.get_or_add_trPr().append(OxmlElement(name))
