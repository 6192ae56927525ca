from dataclasses import replace

import plotly.express as px
import pymupdf
import pytest

from agent.core.display.excerpts import excerpt
from agent.core.errors import NotFoundError
from agent.core.records import CellAddress, Figure, Grid
from agent.exports import export

MARKUP = (
    "</title></pre></script>'\"><script>window.ran = 1</script><img src='http://127.0.0.1:9/a.png'>"
    '<a href="http://127.0.0.1:9/">link</a>\n\n![](http://127.0.0.1:9/b.png) {{ 7 * 7 }}'
)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails the test if the page asks for anything or reports an error."""
    page, trouble, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or trouble.append(request.url))
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))

    def open_report(content):
        path.write_bytes(export(content, ".html"))
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


@pytest.mark.slow
def test_the_report_holds_answers_steps_notes_warnings_and_hashes(content):
    html = export(content, ".html").decode()
    expected = ["3 of 4 figures traced", "KeyError", "negative revenue", "Set aside the Total row", "Your edit"]
    expected += ["Run by the user", "1,310,000.25", "There is no row South", "Stopped."]
    assert "$1.3M" not in html  # of a first draft
    for words in [*expected, *(file.sha256 for file in content.saved.files)]:
        assert words in html
    assert "An unchecked" not in html


@pytest.mark.parametrize("kind", ["question", "command", "rerun"])
def test_an_answer_comes_with_its_last_table_once_and_its_cells_keep_one_anchor(with_steps, kind):
    tables = [{"grids": [Grid(columns=["invoice"], rows=[[name]], row_count=1)]} for name in ("Draft", "INV-7")]
    cited = Figure(text="Two", start=0, end=3, traced=True, step=2, cell=CellAddress(grid=0, row=0, column=0))
    html = export(with_steps(*tables, kind=kind, answer="Two differ.", figures=[cited]), ".html").decode()
    answer = html.partition('id="steps"')[0]
    assert (answer.count("INV-7"), answer.count("Draft"), html.count('id="cell-2-0-0-0"')) == (1, 0, 1)


def test_a_report_without_charts_has_no_script(single_answer):
    html = export(single_answer, ".html").decode()
    assert "<script" not in html
    assert 'id="step-2"' in html


def test_a_page_that_is_gone_does_not_stop_the_report(content):
    def gone(figure):
        raise NotFoundError("plan.pdf was deleted.")

    assert b"plan.pdf was deleted." in export(replace(content, picture=gone), ".html")


def test_a_large_table_is_cut_openly_but_keeps_its_cited_cells():
    grid = Grid(columns=[f"column {n}" for n in range(40)], rows=[[1000] * 40] * 100, row_count=5000, label_columns=1)
    part = excerpt(grid, {(80, 33)})
    assert part.rows[-1] == 80
    assert part.bands[-1][-1] == 33
    assert {band[0] for band in part.bands} == {0}
    assert part.caption == "Showing 16 of 5,000 rows and 21 of 40 columns."


@pytest.mark.browser
def test_a_figure_leads_to_its_note_and_on_to_its_cell(content, show):
    page = show(content)
    page.click(".answer >> text=$845,211")
    assert "South · revenue = 845210.5" in page.inner_text(":target")
    page.click(":target a")
    assert page.inner_text("#step-2 td.cited:target") == "845,210.50"


@pytest.mark.browser
def test_a_figure_from_a_document_leads_to_the_picture_of_its_page(content, show):
    page = show(content)
    page.click(".answer >> text=2,400")
    page.click(":target a")
    assert page.locator(":target img").evaluate("image => image.naturalWidth") == 850


@pytest.mark.browser
def test_every_link_has_one_place_to_go(content, show):
    page = show(content)
    counts = page.evaluate(
        "[...document.links].map(a => document.querySelectorAll(`[id='${a.hash.slice(1)}']`).length)"
    )
    assert set(counts) == {1}


@pytest.mark.browser
def test_charts_are_drawn_with_no_network(with_steps, show):
    charts = [px.bar(x=["a", "b"], y=[1, 2]), px.scatter(x=[1, 2, 3], y=[1, 2, 3], render_mode="webgl")]
    page = show(with_steps({"charts": [chart.to_json() for chart in charts]}))
    assert [chart.locator(".point").count() for chart in page.locator(".chart").all()] == [2, 3]


@pytest.mark.browser
def test_a_chart_that_needs_webgl_is_drawn_too(with_steps, show):
    page = show(with_steps({"charts": [px.scatter_matrix({"a": [1, 2], "b": [3, 4]}).to_json()]}))
    assert page.locator(".chart canvas").count() > 0
    assert page.locator(".no-webgl").count() == 0


@pytest.mark.browser
def test_text_from_files_and_models_stays_text(everywhere, show):
    page = show(everywhere(MARKUP))
    assert page.evaluate("window.ran") is None
    assert page.locator("script").count() == 2
    assert page.locator("img:not([src^='data:']), image, a:not([href^='#'])").count() == 0
    assert page.locator("h2.answer").first.inner_text() == " ".join(MARKUP.split())


@pytest.mark.browser
def test_the_page_runs_no_script_but_its_own(content, browser):
    page = browser.new_page()
    page.set_content(export(content, ".html").decode().replace("</main>", "</main><script>window.ran = 1</script>"))
    assert page.evaluate("[window.ran, typeof Plotly]") == [None, "object"]
    page.close()


@pytest.mark.browser
def test_nothing_is_cut_off_in_print(with_steps, show):
    grid = Grid(columns=[f"month{n}" for n in range(18)], rows=[[1_000_000.5 + n for n in range(18)]], row_count=1)
    cited = Figure(text="1M", start=0, end=2, traced=True, step=1, cell=CellAddress(grid=0, row=0, column=17))
    chart = px.bar(x=["First", "Last"], y=[1, 2], color=["Leftmost", "Rightmost"]).to_json()
    step = {"grids": [grid], "charts": [chart], "code": f"x = [{'1, ' * 80}'ending']"}
    report = show(with_steps(step, answer="1M", figures=[cited]))
    with pymupdf.open(stream=report.pdf(format="A4")) as paper:
        assert "ending" not in "".join(page.get_text() for page in paper)  # Steps print only once they are opened.
    report.click("#steps summary")
    with pymupdf.open(stream=report.pdf(format="A4")) as paper:
        text = "".join(page.get_text() for page in paper)
    for words in ["Rightmost", "ending", *(f"{value:,.2f}" for value in grid.rows[0])]:
        assert words in text
