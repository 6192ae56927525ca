"""A conversation built by hand: one of each kind of run, step and source."""

import hashlib
import io
from dataclasses import replace
from datetime import UTC, datetime

import pandas as pd
import plotly.express as px
import pyarrow as pa
import pytest
from PIL import Image, ImageDraw

from agent.core.frames import write_table
from agent.core.records import (
    CellAddress,
    Change,
    Column,
    Figure,
    File,
    Grid,
    Run,
    SavedConversation,
    Step,
    Table,
    TableFile,
)
from agent.exports import ExportContent
from agent.sandbox.charts.serializing import serialize
from agent.sandbox.host.chart_safety import harmless_chart

NOW = datetime(2026, 4, 2, 9, 30, tzinfo=UTC)
ORDERS = pd.DataFrame(
    {
        "region": ["North", "South", "North", "West"],
        "zip": ["02134", "30301", "02139", None],
        "day": pd.to_datetime(["2026-01-31", "2026-02-14", "2026-03-01", "2026-03-09"]),
        "revenue": [1_000_000.0, 845_210.5, 203_455.1, -1_250.0],
    }
)
BY_REGION = ORDERS.groupby("region", as_index=False)["revenue"].sum()
ANSWER = "**North** sold $1.2M, ahead of South at $845,211.\n\nThe plan was 2,400 units, and margins were about 31%."


def step(number, title, code, **outcome):
    given = {"code": code, "purpose": title}
    return Step(number=number, tool="run_query", input=given, title=title, code=code, **outcome)


def run(question, **fields):
    return Run(id=question, conversation="c", question=question, created=NOW, **{"status": "done", **fields})


def figure(text, **source):
    start = ANSWER.index(text)
    return Figure(text=text, start=start, end=start + len(text), traced="problem" not in source, **source)


def file(name, kind, **fields):
    return File(id=name, name=name, kind=kind, sha256=hashlib.sha256(name.encode()).hexdigest(), size=48_213, **fields)


def picture(cited):
    page, sink = Image.new("RGB", (850, 1100), "white"), io.BytesIO()
    ImageDraw.Draw(page).text((80, 120), cited.line or "", fill="black", font_size=20)
    page.save(sink, "JPEG")
    return sink.getvalue()


@pytest.fixture
def arrow_file(tmp_path):
    def save(data):
        path = tmp_path / f"table-{len(list(tmp_path.glob('*.arrow')))}.arrow"
        write_table(pa.table(data), path)
        return path

    return save


@pytest.fixture
def content(arrow_file):
    columns = [Column(name=name, type="text") for name in ORDERS]
    orders = Table(name="orders", row_count=4, columns=columns, notes=["Set aside the Total row."])
    chart = "px.bar(step_2, x='region', y='revenue')"
    first = run(
        "Which region sold most, and how does that compare with the plan?",
        answer=ANSWER,
        model="gpt-5",
        steps=[
            step(1, "Sum sales", "df['sales'].sum()", error="KeyError: 'sales'"),
            step(
                2,
                "Revenue by region",
                "df.groupby('region')['revenue'].sum()",
                grids=[Grid(columns=list(BY_REGION), rows=BY_REGION.values.tolist(), row_count=3, label_columns=1)],
                warnings=["1 row has a negative revenue."],
                tables_used={"orders": 4},
            ),
            step(
                3,
                "Chart the regions",
                chart,
                charts=[serialize(px.bar(BY_REGION, x="region", y="revenue")).json],
            ),
            Step(
                number=4,
                tool="read_pages",
                input={"file": "plan.pdf", "pages": [4]},
                title="Read page 4",
                output="Planned volume: 2,400 units",
            ),
        ],
        figures=[
            figure("$1.2M", step=2, cell=CellAddress(grid=0, row=0, column=1), source="North · revenue = 1203455.1"),
            figure("$845,211", step=2, cell=CellAddress(grid=0, row=1, column=1), source="South · revenue = 845210.5"),
            figure("2,400", step=4, file="plan.pdf", page=4, words="2,400", line="Planned volume: 2,400 units"),
            figure("31%", problem="No step gave this figure."),
        ],
        caught=[Figure(text="$1.3M", start=0, end=5, traced=False, problem="North's revenue is 1,203,455.10.")],
    )
    total = Grid(role="value", columns=["label", "value"], rows=[["", 2047415.6]], row_count=1, label_columns=1)
    edit = run(
        "Edit of step 2",
        kind="edit",
        label="Your edit",
        answer="2047415.6",
        steps=[step(5, "Total", "total = step_2['revenue'].sum()", by_user=True, value="2047415.6", grids=[total])],
    )
    again = run(
        "Which region sold most, in the second quarter?",
        kind="rerun",
        label="Run again on q2.csv",
        changes=[
            Change(text="$1.2M", label="North · revenue", step=2, old=1203455.1, new=1310000.25),
            Change(text="$845,211", label="South · revenue", step=2, old=845210.5, problem="There is no row South."),
        ],
    )
    saved = SavedConversation(
        title="First-quarter sales",
        exported=NOW,
        files=[file("orders.csv", "table", tables=[orders]), file("plan.pdf", "pdf", page_count=12)],
        runs=[first, edit, again, run("And by month?", status="stopped", error="Stopped.", draft="An unchecked 99")],
    )
    tables = {"orders": TableFile(table=orders, path=arrow_file(ORDERS))}
    return ExportContent(saved, tables, "orders", {"step_2": arrow_file(BY_REGION)}, picture)


@pytest.fixture
def single_answer(content):
    """The edit alone, which builds on step 2."""
    first, edit, *_ = content.saved.runs
    return replace(content, saved=content.saved.but(runs=[edit]), earlier_steps=[first.steps[1]])


@pytest.fixture
def with_steps(content):
    """The same files, and one run whose steps have these fields."""

    def make(*steps, results=None, **fields):
        made = [step(number, **{"title": "Result", "code": "df", **each}) for number, each in enumerate(steps, 1)]
        saved = content.saved.but(runs=[run("Question", steps=made, **fields)])
        return replace(content, saved=saved, results=results or {})

    return make


@pytest.fixture
def everywhere(content, arrow_file):
    """A conversation with this text wherever a file, a user or a model can put any."""

    def make(text):
        table = Table(name=text, row_count=1, columns=[Column(name=text, type="text")], notes=[text])
        path = arrow_file({text: [text]})
        chart = px.bar(x=[text], y=[1], title=text, template="none")
        said = {"output": text, "printed": text, "warnings": [text], "notes": [text], "tables_used": {text: 1}}
        steps = [
            step(1, text, "df", grids=[Grid(columns=[text], rows=[[text]], row_count=1)], **said),
            step(2, text, text, error=text),
            step(3, text, "len(df)", value=text, charts=[harmless_chart(serialize(chart).json)]),
            Step(number=4, tool=text, input={text: text}, title=text, output=text),
        ]
        source = {"text": text, "start": 0, "end": 1, "source": text, "problem": text}
        figures = [
            Figure(**source, traced=True, step=1, cell=CellAddress(grid=0, row=0, column=0)),
            Figure(**source, traced=True, file=text, page=1, words=text, line=text),
            Figure(**source, traced=False),
        ]
        runs = [
            run(text, answer=f"1 {text}", steps=steps, figures=figures, caught=figures, label=text, model=text),
            run(text, kind="search", answer=text, error=text, notes=[text]),
            run(text, kind="rerun", changes=[Change(text=text, label=text, problem=text)]),
        ]
        saved = SavedConversation(title=text, exported=NOW, files=[file(text, "table", tables=[table])], runs=runs)
        return ExportContent(saved, {text: TableFile(table=table, path=path)}, text, {"step_1": path}, picture)

    return make
