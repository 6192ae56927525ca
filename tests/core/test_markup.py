import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.display.markup import describe, render_answer, tally
from agent.core.records import Figure
from agent.footnotes import Evidence, trace

PLAIN_TAGS = {"p", "br", "hr", "em", "strong", "code", "pre", "small", "blockquote", "ul", "ol", "li"}
PLAIN_TAGS |= {"table", "thead", "tbody", "tr", "th", "td", *(f"h{level}" for level in range(1, 7))}
PIECES = [
    *["1", "23", "4.5", "6,789", "$", "%", "x", "total", " ", "  ", "\n", "\n\n", "\r", "\t", "    "],
    *'*_`~#>-+|\\[]()<&!=^:."\0\ufdd0\u202e',
    *["**", "```", "~~", "\n- ", "\n1. ", "\n7) ", "\n|-|-|\n", "\n|:-:|\n", "\n---\n", "&#49;", "&minus;"],
    *["![a](http://example.com/a.png)", "<img src=x>", "<script>", "[a](javascript:b)", "<http://example.com>"],
    *['<a class="figure traced">', "<sup>", "[a]: http://example.com", "[^1]", ":green-badge[traced]"],
]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


class Shown(HTMLParser):
    """What a reader sees, less the footnote numbers."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self._in_mark = [], "", False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._in_mark = tag == "sup"
        if tag in ("li", "td", "th", "p", "br"):
            self.text += f" {dict(attributes).get('value', '')} "

    def handle_endtag(self, tag):
        self._in_mark = False

    def handle_data(self, data):
        self.text += "" if self._in_mark else data

    @property
    def marks(self):
        return [attributes for tag, attributes in self.tags if tag == "a"]


def shown(answer):
    return Shown(render_answer(answer, trace(answer, Evidence())))


def figure(answer, text, **fields):
    start = answer.index(text)
    return Figure(text=text, start=start, end=start + len(text), **{"traced": True, **fields})


def test_a_traced_figure_has_a_quiet_mark_and_an_unsourced_one_says_so():
    answer = "**$1.2M** and 7%"
    figures = [figure(answer, "$1.2M", step=2, source="North = 1.2"), figure(answer, "7%", traced=False, problem="No.")]
    assert render_answer(answer, figures, href="#note-") == (
        '<p><strong><a class="figure traced" href="#note-1" data-figure="1" title="Step 2: North = 1.2">$1.2M'
        '<sup>1</sup></a></strong> and <a class="figure unsourced" href="#note-2" data-figure="2" title="No.">7%'
        "<sup>unsourced [2]</sup></a></p>\n"
    )


def test_headings_lists_tables_and_code_are_rendered():
    page = shown("# Sales\n\n- one\n- *two*\n\n| a | b |\n|---|--:|\n| c | `d` |\n\n```python\nx\n```")
    assert {"h1", "ul", "em", "table", "code", "pre"} <= {tag for tag, _ in page.tags}


@pytest.mark.parametrize(
    "answer",
    [
        "2*3*4",
        "2**8 and 3**2",
        "5*x + 3*y",
        "~5 to ~7, 5~7, ~~9~~",
        "$5 and 7$",
        "1_000_000",
        "- 5",
        "> 5",
        "+ 5%",
        "&#49;0 &minus;5",
        "3<4 and 5>2",
        "(1+2)*(3+4)*5",
        "10^3^",
        "`1`2",
    ],
)
def test_markdown_leaves_these_as_typed(answer):
    assert shown(answer).text.strip() == Shown(render_answer(answer, [])).text.strip() == answer


@pytest.mark.parametrize(
    ("answer", "html"),
    [
        ("> $899,935 in all", "<blockquote>\n<p>$899,935 in all</p>"),
        ("**West**\n- $951,779 in revenue", "<li>$951,779 in revenue</li>"),
        ("| a |\n|--|\n| one<br>two |", "one<br>\ntwo"),
        (r"\(\frac{\$822{,}555}{112} \approx 7{,}344\)", "<p>$822,555 ÷ 112 ≈ 7,344</p>"),
        (r"$$\text{rate} = \frac{a + b}{c} \times 100\%$$", "<p>rate = (a + b) ÷ c × 100%</p>"),
    ],
)
def test_quotes_breaks_and_latex_show_as_they_were_meant(answer, html):
    assert html in render_answer(answer, [])


def test_a_list_keeps_its_own_numbers():
    assert Shown(render_answer("3. c\n7. d\n7. e", [])).text.split() == ["3", "c", "7", "d", "7", "e"]


def test_a_table_loses_no_number_that_its_header_has_no_room_for():
    assert "99" in shown("| a |\n|---|\n| 5 | 99 |").text


@pytest.mark.slow
@given(MARKDOWN)
def test_markdown_never_adds_drops_or_joins_digits(answer):
    typed = re.findall(r"\d+", answer)
    assert re.findall(r"\d+", shown(answer).text) == typed
    assert re.findall(r"\d+", Shown(render_answer(answer, [])).text) == typed


@given(MARKDOWN)
def test_text_makes_no_mark_link_image_or_script(answer):
    for tag, attributes in Shown(render_answer(answer, [])).tags:
        assert tag in PLAIN_TAGS
        assert all(re.fullmatch(r"\d+|text-align:\w+", value) for value in attributes.values())


@given(MARKDOWN)
def test_each_figure_has_one_mark_and_nothing_else_has_any(answer):
    numbers = [str(number) for number, _ in enumerate(trace(answer, Evidence()), 1)]
    assert [mark["data-figure"] for mark in shown(answer).marks] == numbers


def test_a_source_from_a_file_cannot_break_out_of_its_mark():
    source = '"><img src=x onerror=alert(1)>\ufdd0'
    page = Shown(render_answer("5 of 6", [figure("5 of 6", "5", source=source), figure("5 of 6", "6")]))
    assert [tag for tag, _ in page.tags] == ["p", "a", "sup", "a", "sup"]


def test_digits_cannot_be_shown_backwards():
    assert "\u202e" not in render_answer("\u202e1234", [])


@given(MARKDOWN, st.lists(st.tuples(st.integers(-5, 60), st.integers(-5, 60)), max_size=5))
def test_a_saved_figure_with_wrong_offsets_does_no_harm(answer, spans):
    html = render_answer(answer, [Figure(text="5", start=start, end=end, traced=True) for start, end in spans])
    assert {tag for tag, _ in Shown(html).tags} <= PLAIN_TAGS | {"a", "sup"}


def test_the_tally_counts_figures_and_quotations_apart():
    right, wrong, quoted = figure("5", "5"), figure("5", "5", traced=False), figure("5", "5", kind="quotation")
    assert tally([]) == "No figures to trace"
    assert tally([right] * 7) == "7 of 7 figures traced"
    assert tally([right, wrong, quoted]) == "1 of 2 figures and 1 of 1 quotation traced"


def test_a_figure_read_from_pixels_says_so():
    scanned = figure("5", "5", file="scan.pdf", page=3, source="Total = 5", from_pixels=True)
    assert describe(scanned) == "scan.pdf, page 3 (read from pixels): Total = 5"
