import json
import os
import re

import nbformat
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from nbclient import NotebookClient

from agent.core.errors import UserError
from agent.exports import export, notebook
from agent.sandbox import Sandbox

WITHOUT_FOOTNOTE = "import sys; sys.modules['agent'] = None"


def read(content):
    book = nbformat.reads(export(content, ".ipynb").decode(), as_version=4)
    nbformat.validate(book)
    return book


def execute(content, *own_cells):
    """What each step's cell shows, by its number; then what each extra cell prints."""
    book = read(content)
    extra = [nbformat.v4.new_code_cell(code) for code in own_cells]
    book.cells = [nbformat.v4.new_code_cell(WITHOUT_FOOTNOTE), *book.cells, *extra]
    NotebookClient(book, timeout=120).execute(env={**os.environ, "IPYTHONDIR": "ipython"})
    steps = {int(found[1]): cell.outputs for cell in book.cells if (found := re.match(r"%%step (\d+)", cell.source))}
    return steps, *(cell.outputs[0].text.strip() for cell in extra)


def shown(outputs):
    return outputs[-1].data["text/plain"]


def test_only_code_that_succeeded_is_there_to_run(content):
    cells = read(content).cells
    steps = [cell.source for cell in cells if cell.source.startswith("%%step")]
    assert steps[0] == "%%step 2\ndf.groupby('region')['revenue'].sum()"
    assert [source.split()[1] for source in steps] == ["2", "3", "5"]
    assert any("KeyError" in cell.source for cell in cells if cell.cell_type == "markdown")


def test_it_can_be_read_before_it_is_run(content):
    text = json.dumps(read(content))
    for words in ["1,203,455.10", "&#36;1.2M", "negative revenue", "Your edit", "There is no row"]:
        assert words in text
    assert content.saved.files[0].sha256 in text


def test_text_cells_hold_no_markup_from_files_or_models(everywhere):
    text = "x\n\n![](http://127.0.0.1:9/a.png) <img src=x> [a](b) $1$ \\(2\\)\r\r# <script>"
    for cell in read(everywhere(text)).cells:
        if cell.cell_type == "markdown":
            assert [token.type for token in MarkdownIt().parse(cell.source)] == ["html_block"]
            assert not re.search(r"<img|<script|<a |[$\\]", cell.source)


def test_tables_too_large_for_jupyter_are_refused(content, monkeypatch):
    monkeypatch.setattr(notebook, "MAX_TABLES_MB", 0)
    with pytest.raises(UserError, match="more than Jupyter can open"):
        export(content, ".ipynb")


def test_it_refuses_a_pandas_that_would_give_other_figures(content, monkeypatch):
    monkeypatch.setattr(pd, "__version__", "2.2.2")
    with pytest.raises(RuntimeError, match="need pandas 3"):
        exec(read(content).cells[1].source, {})


@pytest.mark.slow
def test_it_runs_without_footnote_and_gives_the_same_results(content):
    steps, table, zips = execute(content, "print(tables['step_2'].to_json())", "print(tables['orders']['zip'][0])")
    assert json.loads(table) == pd.read_feather(content.results["step_2"]).rename(index=str).to_dict()
    assert "1203455.1" in shown(steps[2])
    assert steps[3][0].data["application/vnd.plotly.v1+json"]["data"][0]["x"] == ["North", "South", "West"]
    assert shown(steps[5]) == "2047415.6"
    assert zips == "02134"


@pytest.mark.slow
def test_a_single_answer_runs_the_steps_that_it_builds_on(single_answer):
    assert shown(execute(single_answer)[0][5]) == "2047415.6"


@pytest.mark.slow
def test_a_result_whose_step_cannot_run_is_carried(with_steps, arrow_file):
    building_on_it = {"code": "step_1['n'].sum()", "tables_used": {"step_1": 2}}
    content = with_steps({"code": None}, building_on_it, results={"step_1": arrow_file({"n": [3, 4]})})
    assert shown(execute(content)[0][2]) == "7"


@pytest.mark.slow
def test_names_cannot_inject_code(everywhere, tmp_path):
    name = "'\"]; open('ran', 'w') #\nopen('ran', 'w')\u2028\\"
    content = everywhere(name)
    _, names = execute(content, "import json; print(json.dumps([[*tables][0], *tables['df']]))")
    assert json.loads(names) == [name, name]
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_running_every_cell_twice_gives_the_same_random_numbers(with_steps):
    material = with_steps({"code": "np.random.default_rng().random()"})
    book = read(material)
    book.cells += read(material).cells
    for number, cell in enumerate(book.cells):
        cell.id = f"cell-{number}"
    NotebookClient(book, timeout=120).execute(env={**os.environ, "IPYTHONDIR": "ipython"})
    first, second = (shown(cell.outputs) for cell in book.cells if cell.source.startswith("%%step"))
    assert first == second


AWKWARD_STEPS = [
    "df['revenue'] = 0\ndf.loc[0, 'zip'] = 'spoiled'",
    "orders.groupby([df['day'].dt.to_period('M'), 'zip'])['revenue'].agg(['sum', 'size'])",
    "step_2.assign(next=step_2['day'] + '!')  # a period has become text",
    "df['twice'] = df['revenue'] * 2\norders",
    "df.sort_values('revenue', inplace=True)",
    "    pd.Series([np.random.rand(), np.random.default_rng().random(), df.sample(1).index[0]])",
    "import random\npd, tables, show = pd.Series([random.random()]), 1, 2\npd",
    "rate = 2\n{'n': 1, 'table': pd.Series([rate * n for n in (1, None) if n], dtype='Int64')}",
    "step_8.dtypes",
    "figure = df.plot(x='day', y='revenue')\n(go.Figure(figure), df.iloc[0])",
]


@pytest.mark.slow
def test_the_notebook_and_the_sandbox_agree(content, with_steps, tmp_path):
    paths, sandbox = {"orders": content.tables["orders"].path}, Sandbox(60, 4096)
    try:
        for number, code in enumerate(AWKWARD_STEPS, 1):
            outcome = sandbox.run(code, paths, df="orders", keep=tmp_path)
            paths[f"step_{number}"] = tmp_path / outcome.table.result
    finally:
        sandbox.close()
    dump = "for name, table in tables.items(): table.to_feather(f'{name}.again')\nprint('done')"
    execute(with_steps(*({"code": code} for code in AWKWARD_STEPS)), dump)
    for name, path in paths.items():
        pd.testing.assert_frame_equal(pd.read_feather(f"{name}.again"), pd.read_feather(path), check_exact=True)
