"""LibreOffice opens each format, and works every formula out again. It starts twice in all."""

import io
import re
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pytest

from agent.engine.examples import EXAMPLES
from tests.support import month_end
from tests.support.chats import Chat
from tests.support.scripted import call, say

pytestmark = pytest.mark.slow

STATISTICS = """\
north = df[df.region == "North"]
facts = {
    "median": df.revenue.median(), "spread": df.revenue.std(), "top": north.revenue.quantile(0.9),
    "least": north.cost.min(), "invoices": north.invoice.nunique(), "profit": (north.revenue - north.cost).sum(),
    "margin": round(100 * (1 - df.cost.sum() / df.revenue.sum()), 1), "gap": abs(north.cost.mean() - df.cost.mean()),
}
facts"""
ALL_OF_THEM = "\n\n".join(f"The {name} is {{facts['{name}']:,.2f}}." for name in re.findall(r'"(\w+)":', STATISTICS))


def convert(paths, to, folder):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", to, "--outdir", folder / to, *paths]
    subprocess.run(command, check=True, capture_output=True)
    return {path.name: folder / to / f"{path.stem}.{to}" for path in paths}


def without_stored_values(workbook):
    """So that any value which comes back is LibreOffice's own."""
    sink = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(sink, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, re.sub(rb"</f><v>[^<]*</v>", b"</f>", old.read(name)) if "worksheets/" in name else old.read(name)
            )
    return sink.getvalue()


def words_on_pages(pdf):
    """Each page's size, and each word's text and box."""
    html = subprocess.run(["pdftotext", "-bbox", pdf, "-"], check=True, capture_output=True, text=True).stdout
    for page in html.split("<page ")[1:]:
        size = [float(each) for each in re.match(r'width="(.+?)" height="(.+?)"', page).groups()]
        words = re.findall(r'xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">(.*?)<', page)
        yield size, [(text, *map(float, box)) for *box, text in words]


def test_every_format_opens_and_every_formula_equals_its_figure(engine, model, tmp_path):
    samples, variance = Chat(engine), Chat(engine)
    for name in ("transactions.csv", "churn.csv", "statement.pdf"):
        samples.add_sample(name)
    runs = {"samples": [], "variance": month_end.analyse(variance, model)}
    for example in (each for each in EXAMPLES if "note.jpg" not in each.needs and not each.is_demonstration):
        model.script(*(call(each.tool, **each.input) for each in example.calls), say(example.answer))
        runs["samples"].append(samples.ask(example.question))
    model.script(call("run_query", code=STATISTICS, answer=ALL_OF_THEM))
    runs["samples"].append(samples.ask("Describe it."))

    files = []
    for name, chat in (("samples", samples), ("variance", variance)):
        for suffix in (".docx", ".pptx", ".xlsx"):
            data = engine.export(chat.id, suffix, rows=suffix == ".xlsx")
            files.append(Path(tmp_path, f"{name}-{suffix[1:]}{suffix}"))
            files[-1].write_bytes(without_stored_values(data) if suffix == ".xlsx" else data)
    workbooks = [path for path in files if path.suffix == ".xlsx"]

    for path, (name, again) in zip(workbooks, convert(workbooks, "xlsx", tmp_path).items(), strict=True):
        figures = [figure for run in runs[name.partition("-")[0]] for figure in run.figures]
        written, computed = (
            openpyxl.load_workbook(path)["Workings"],
            openpyxl.load_workbook(again, data_only=True)["Workings"],
        )
        for row, figure in enumerate(figures, 4):
            assert written.cell(row, 2).value == figure.text
            if figure.basis in ("result", "formula"):
                assert written.cell(row, 3).data_type == "f", written.cell(row, 5).value
                assert computed.cell(row, 3).value == pytest.approx(figure.value, rel=1e-9), written.cell(row, 3).value

    for name, pdf in convert(files, "pdf", tmp_path).items():
        pages = list(words_on_pages(pdf))
        text = " ".join(word for _, words in pages for word, *_ in words)
        assert ("$259,503" if "samples" in name else "$33,972") in text
        assert "variance" in name or "in row 7 of statement.pdf (page 1)" in text
        assert not re.search(r"###|#(?:REF|NAME|VALUE|DIV)|Err:\d", text)
        for (width, height), words in pages if name.endswith(".pptx") else ():
            assert all(left > 30 and right < width - 30 and bottom < height - 18 for _, left, _, right, bottom in words)
