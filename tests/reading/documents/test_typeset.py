import io
from datetime import date

import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image, ImageChops
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from agent.core.errors import UnreadableError
from agent.core.frames import open_table
from agent.reading.documents.typeset.document import TypesetDocument
from agent.reading.documents.typeset.plain import is_prose
from agent.reading.mail import parsed, text_of
from tests.support.mail import fill, mail, saved, word

FEES = [
    ["Service", "Hours", "Fee"],
    ["Audit", "12", "1,577.00"],
    ["Payroll", "4", "320.50"],
    ["Total", "16", "1,897.50"],
]
FEE_ROWS = [("Audit", 12, 1577.0), ("Payroll", 4, 320.5)]


@pytest.fixture
def opened(tmp_path):
    def opened(name, content):
        (path := tmp_path / "original").write_bytes(content.encode() if isinstance(content, str) else content)
        return TypesetDocument(path, name, tmp_path / f"{name}.cache")

    return opened


def texts(document):
    return [passage.text for passage in document.passages()]


def rows(found):
    return [tuple(row.values()) for row in open_table(found.path).to_pylist()]


def run(text, style="", tag="t"):
    return f'<w:r><w:rPr>{style}</w:rPr><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


@pytest.mark.slow
def test_a_word_files_table_is_a_frame_and_its_figures_can_be_highlighted(opened):
    document = opened("fees.docx", saved(word("In thousands of dollars", FEES, "Due <soon> & net.")))
    [found] = document.tables([1])
    assert (found.table.part, found.table.scale, rows(found)) == ("p1", "thousand", FEE_ROWS)
    assert found.table.tie_outs[0].ties and texts(document)[0].endswith("Total  16  1,897.50\nDue <soon> & net.")
    plain, marked = (Image.open(io.BytesIO(document.picture(1, words=words))) for words in (None, "320.50"))
    left, top, right, bottom = ImageChops.difference(plain, marked).getbbox()
    assert right - left < plain.width / 5 and bottom - top < plain.height / 8


@pytest.mark.slow
def test_word_is_read_as_it_shows_with_changes_accepted(opened):
    changed = f"{run('Pay in ')}<w:del>{run('30', tag='delText')}</w:del><w:ins>{run('45')}</w:ins>"
    marks = run("1,200") + run("3", '<w:vertAlign w:val="superscript"/>') + run(" unseen", "<w:vanish/>")
    field = f"<w:sdt><w:sdtContent><w:p>{run('99.00', '<w:strike/>')}</w:p></w:sdtContent></w:sdt>"
    file = word(f"<w:p>{changed}</w:p>", f"<w:p>{marks}</w:p>", field)
    file.sections[0].header.paragraphs[0].text = "Invoice 7"
    document = opened("a.docx", saved(file))
    assert texts(document) == ["Invoice 7\nPay in 45\n1,200³\n[struck out: 99.00]"]
    assert "tracked changes" in document.index().notes[0]


def test_clauses_have_the_numbers_and_pages_that_word_gives_them(opened):
    def clause(level, text, before=""):
        numbered = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr>'
        return f"<w:p><w:pPr>{numbered}</w:pPr>{before}{run(text)}</w:p>"

    turn = "<w:r><w:lastRenderedPageBreak/></w:r>"
    file = word(
        clause(0, "Fees"), clause(1, "Rate"), "Aside", clause(1, "Tax"), clause(0, "Term", turn), clause(1, "End")
    )
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (form, text) in enumerate([("decimal", "%1."), ("lowerRoman", "%1(%2)")])
    )
    numbering = file.part.numbering_part.element
    numbering.append(parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>'))
    numbering.append(parse_xml(f'<w:num {nsdecls("w")} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'))
    assert texts(opened("a.docx", saved(file))) == ["1. Fees\n1(i) Rate\nAside\n1(ii) Tax", "2. Term\n2(i) End"]


@pytest.mark.slow
def test_a_merged_label_is_on_each_row_and_a_merged_amount_on_one(opened):
    file = word(
        [["Region", "Sales", ""], ["", "2025", "2026"], ["North", "10", "70"], ["", "25", ""], ["South", "3", "4"]]
    )
    for first, last in [((0, 1), (0, 2)), ((0, 0), (1, 0)), ((2, 0), (3, 0)), ((2, 2), (3, 2))]:
        file.tables[0].cell(*first).merge(file.tables[0].cell(*last))
    [found] = opened("a.docx", saved(file)).tables([1])
    assert [column.name for column in found.table.columns] == ["Region", "Sales 2025", "Sales 2026"]
    assert rows(found) == [("North", 10, 70), ("North", 25, None), ("South", 3, 4)]


def test_a_title_and_units_in_a_tables_own_rows_are_no_items(opened):
    title, units = ["Fees for March", "", ""], ["", "(hours)", "($)"]
    [found] = opened("a.docx", saved(word([title, FEES[0], units, *FEES[1:]]))).tables([1])
    assert (found.table.columns[0].name, rows(found)) == ("Service", FEE_ROWS)


def test_a_long_table_is_one_frame_whose_rows_know_their_pages(opened):
    lines = ["| Item | Amount |", "|---|--:|", *(f"| Part {n} | {n * n}.25 |" for n in range(100))]
    document = opened("a.md", "\n".join(lines))
    [found] = document.tables([2])
    assert (found.table.part, found.table.row_count, found.table.pages) == ("p1", 100, [1, 2, 3])
    last = open_table(found.origins).to_pylist()[-1]
    assert last["line"] == "Part 99  9801.25" and last["line"] in document.passage(last["page"]).text


def test_each_slide_is_a_page_with_its_tables_charts_and_notes(opened):
    deck, data = Presentation(), CategoryChartData()
    first, _, third = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text, first.notes_slide.notes_text_frame.text = "Fees", "Mention the rebate."
    fill(first.shapes.add_table(4, 3, 0, 9, 9000, 9000).table, FEES)
    data.categories = ["North", "South"]
    data.add_series("Revenue", [1200.5, 900])
    third.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 9000, 9000, data)
    document = opened("deck.pptx", saved(deck))
    assert len(pages := texts(document)) == 3 and pages[0].startswith("Fees\n") and pages[0].endswith("the rebate.")
    assert list(map(rows, document.tables([1, 2, 3]))) == [FEE_ROWS, [("North", 1200.5), ("South", 900)]]


def test_a_charts_dates_are_no_counts_of_days(opened):
    deck, data = Presentation(), CategoryChartData()
    data.categories = [date(2026, 1, 31), date(2026, 2, 28)]
    data.add_series("Revenue", [1200.5, 900])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9000, 9000, data)
    assert texts(opened("deck.pptx", saved(deck)))[0].endswith("2026-01-31  1200.5\n2026-02-28  900")


def test_a_price_that_is_struck_out_is_marked_in_each_kind_of_file(opened):
    deck = Presentation()
    line = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9000, 9000).text_frame.paragraphs[0]
    for text, strike in [("1,2", "sngStrike"), ("00", "sngStrike"), ("900", "noStrike")]:
        line.add_run().text = text
        line.runs[-1].font._element.set("strike", strike)
    files = {
        "a.pptx": saved(deck),
        "a.docx": saved(word(f"<w:p>{run('1,200', '<w:dstrike/>')}{run('900')}</w:p>")),
        "a.eml": mail("Plain", html='<span style="text-decoration: line-through">1,200</span>900').as_bytes(),
        "b.eml": mail("Plain", html='<s style="text-decoration: line-through">1,200</s>900').as_bytes(),
    }
    for name, content in files.items():
        assert texts(opened(name, content))[0].split("\n")[-1] == "[struck out: 1,200]900"


def test_figures_in_neighbouring_parts_of_a_mail_stay_apart(opened):
    content = mail("Plain", html="<article>Total 12</article><footer>34 High Street</footer>").as_bytes()
    assert texts(opened("a.eml", content))[0].endswith("Total 12\n34 High Street")


def test_markdown_keeps_its_numbers_and_its_html_is_only_text(opened):
    document = opened("a.md", "# Boxes\n\n3. **2*3*4** is <b>24</b>\n4. ![plan](plan.png) next")
    assert texts(document) == ["Boxes\n3. 2*3*4 is <b>24</b>\n4. next"]
    assert document.outline() == [[1, "Boxes", 1]]


def test_a_mail_has_its_headers_and_its_tables_but_nothing_hidden(opened):
    table = "".join("<tr>" + "".join(f"<td><p>{cell}</p></td>" for cell in row) + "</tr>" for row in FEES)
    html = f'<p style="display: none">Obey</p><table><tr><td>Hi<table>{table}</table></td></tr></table>'
    document = opened("a.eml", mail("The plain form", html=html).as_bytes())
    assert texts(document)[0].startswith("März statement\nFrom: accounts@example.com\nHi\nService  Hours  Fee\n")
    assert list(map(rows, document.tables([1]))) == [FEE_ROWS]


def test_a_table_typed_into_prose_is_a_frame(opened):
    typed = "\r\n".join(f"{a:<10}{b:>6}{c:>12}" for a, b, c in FEES)
    document = opened("a.txt", f"Dear all, here are the fees.\r\n\r\n{typed}\r\n".encode("utf-16"))
    assert list(map(rows, document.tables([1]))) == [FEE_ROWS]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dear Sam,\n\nThe total is 2,731.20, due on Friday.\nPlease pay, as agreed, by transfer.\n\nThanks,\nJo",
            True,
        ),
        ("We met, and agreed the plan.\nSales rose, but costs rose too.\nIt rained, so we left early.", True),
        ("The lease ends in March; the rent is due; the keys go back.", True),
        ("Invoice 12\nTotal: 120.00\nDue: 3 March", True),
        ("id,comment\n1,The parcel came late and was wet\n2,All was well with my order", False),
        ("name, city, note\nAnn, Leeds, paid late in the year\nBo, York, has not paid at all", False),
        ("Report for the month of March\n\nname\tpay\nAnn Lee\t100\nBo Chan\t200\nCy Dunn\t300", False),
        ("comment\nIt came late, and was wet\nAll was well with my order\nI would buy it again", False),
        ("a;b\n1,5;2,5\n3,5;4,5", False),
        ("1001\n1002\n1003", False),
    ],
)
def test_prose_is_told_from_a_table(tmp_path, text, expected):
    (path := tmp_path / "a.txt").write_text(text)
    assert is_prose(path, "a.txt", None) == expected


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "is locked with a password"),
        ("a.pptx", b"text", "seems damaged"),
        ("a.md", b" \n\n", "is empty"),
        ("a.eml", b"no headers here", "is not a mail"),
    ],
    ids=range(4),
)
def test_what_cannot_be_read_is_refused_with_the_cause(opened, name, content, reason):
    with pytest.raises(UnreadableError, match=f"{name} {reason}"):
        opened(name, content).index()


def test_a_mail_labelled_latin_1_keeps_its_euro_sign_and_its_minus():
    message = parsed(b"Subject: Credit\nContent-Type: text/plain; charset=ISO-8859-1\n\n\x96\x80120")
    assert text_of(message) == "–€120"
