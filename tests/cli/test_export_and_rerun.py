import json
from pathlib import Path

import nbformat
import openpyxl
import pytest

from tests.support.chats import BY_REGION
from tests.support.make_samples import transactions
from tests.support.scripted import call, say

ANSWER = "North brought in $259,503.17."


@pytest.fixture
def conversation(footnote, model):
    model.script(call("run_query", code=BY_REGION.replace("df", "transactions"), purpose="By region"), say(ANSWER))
    [answer] = footnote("ask", "Who leads?", "transactions.csv", "--json").lines
    assert footnote("export", answer["conversation"], "--to", "saved.json").status == 0
    return answer["conversation"]


@pytest.mark.slow
def test_a_conversation_exports_in_all_four_formats(footnote, conversation):
    for name in ("report.HTML", "steps.ipynb", "out/book.xlsx"):
        assert footnote("export", conversation, "--to", name).status == 0
    assert "North · revenue = 259503.17" in Path("report.HTML").read_text(encoding="utf-8")
    assert any('groupby("region")' in cell.source for cell in nbformat.read("steps.ipynb", 4).cells)
    rows = [row for sheet in openpyxl.load_workbook("out/book.xlsx") for row in sheet.values]
    assert ("North", pytest.approx(259503.17)) in rows
    saved = json.loads(Path("saved.json").read_bytes())
    assert (saved["format"], saved["runs"][0]["answer"]) == (2, ANSWER)


@pytest.mark.slow
def test_a_failed_export_leaves_the_old_file_alone(footnote, conversation):
    before = sorted(Path().iterdir()), Path("saved.json").read_bytes()
    [other] = footnote("ask", "/divide 1 2", "--json").lines
    assert "no such conversation" in footnote("export", "nothing", "--to", "saved.json").err
    assert (
        "not a finished answer" in footnote("export", conversation, "--answer", other["id"], "--to", "saved.json").err
    )
    assert "a.html cannot be written" in footnote("export", conversation, "--to", "saved.json/a.html").err
    assert before == (sorted(Path().iterdir()), Path("saved.json").read_bytes())


@pytest.mark.slow
def test_a_rerun_on_the_next_quarter_gives_its_figures_with_no_model(footnote, model, conversation, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_HOME", "another machine")
    (ledger := transactions(3)).to_csv("q3.csv", index=False)
    north = sum(row.revenue for row in ledger.itertuples() if row.region == "North")
    ended = footnote("rerun", "saved.json", "q3.csv", "--json")
    [[change]] = [line["changes"] for line in ended.lines]
    assert (change["old"], change["new"]) == pytest.approx((259503.17, north))
    assert (ended.status, len(model.requests)) == (0, 2) and "q3.csv takes the place of transactions.csv" in ended.err
    out = footnote("rerun", "saved.json", "q3.csv").out
    assert "North · revenue: was 259" in out and ANSWER not in out


@pytest.mark.slow
@pytest.mark.parametrize("title", ["9,9\n", ""], ids=["the same layout", "a mended layout"])
def test_corrections_carry_over_where_they_suit_the_new_file(footnote, title):
    Path("jan.csv").write_text("9,9\nday,units\n02/01/2026,1\n03/01/2026,2\n")
    Path("feb.csv").write_text(f"{title}day,units\n04/02/2026,5\n05/02/2026,6\n")
    question = "/pandas int(df.day.dt.month.max()), int(df.units.sum())"
    [answer] = footnote("ask", question, "jan.csv", "--header-row", "2", "--type", "day=day-first", "--json").lines
    footnote("export", answer["conversation"], "--to", "saved.json")
    assert footnote("rerun", "saved.json", "feb.csv", "--json").lines[0]["answer"] == "(2, 11)"


@pytest.mark.slow
def test_files_with_the_same_columns_can_be_paired_by_name(footnote):
    for month, revenue in {"jan": 1, "feb": 10, "mar": 100}.items():
        Path(f"{month}.csv").write_text(f"region,revenue\nNorth,{revenue}\n")
    [answer] = footnote("ask", "/pandas feb.revenue.sum() - jan.revenue.sum()", "jan.csv", "feb.csv", "--json").lines
    footnote("export", answer["conversation"], "--to", "saved.json")
    [again] = footnote("rerun", "saved.json", "mar.csv", "--pair", "jan.csv=feb.csv", "--json").lines
    assert (answer["answer"], again["answer"]) == ("9", "90")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("saved.json churn.csv", "no column in common"),
        ("saved.json", "Give the files to use in place of transactions.csv"),
        ("saved.json transactions.csv sales.csv", "sales.csv has no counterpart"),
        ("saved.json --pair old.csv=sales.csv", "has no file old.csv"),
        ("sales.csv", "not a saved conversation"),
        ("missing.json", "missing.json"),
    ],
)
def test_a_rerun_that_cannot_work_says_why(footnote, conversation, arguments, cause):
    ended = footnote("rerun", *arguments.split(), "--json")
    assert ended.status == 1 and cause in ended.lines[0]["error"]
