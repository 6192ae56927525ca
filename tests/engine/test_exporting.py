"""An export holds only what its answers used."""

import base64
import io
import json
import re
import zipfile

import openpyxl
import pyarrow as pa
import pytest

from agent.exports import FORMATS, load_saved
from tests.support.scripted import call, say

PAYROLL = "Confidential Pay Review\n\nemployee,salary\nQuillfeather,91234\nOther,200\n"
SECRETS = ["payroll", "Confidential", "employee", "salary", "Quillfeather", "91234", "91,234"]


def unzipped(data):
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as parts:
        return b"".join(unzipped(parts.read(name)) for name in parts.namelist())


def leaked(data):
    """Looks inside an Office file's parts and a notebook's tables too."""
    text = unzipped(data).decode(errors="ignore")
    for packed in re.findall(r'unpack\(\\"([\w+/=]+)', text):
        text += str(pa.ipc.open_stream(base64.b64decode(packed)).read_all().to_pylist())
    return [secret for secret in SECRETS if secret in text]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", FORMATS)
def test_one_answer_carries_nothing_of_a_file_that_only_other_steps_used(chat, model, suffix):
    chat.add("payroll.csv", PAYROLL), chat.add()
    by_region = call("run_query", code="df = sales\ndf.groupby('region').revenue.sum()")
    model.script(call("run_query", code="payroll"), by_region, say("Quillfeather earns most."))
    chat.ask("Who on the payroll earns most, and where do we sell?")
    mistakes = call("describe_column", column="revenu"), call("load_dataset", file="sale")
    model.script(*mistakes, call("run_query", code="step_2.revenue.max()"), say("The most is 1,510.50."))
    answer = chat.ask("What is the most?")
    assert leaked(chat.engine.export(chat.id, suffix, answer.id)) == []
    assert "Quillfeather" in leaked(chat.engine.export(chat.id, suffix))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_whole_conversation_carries_nothing_of_a_sheet_that_it_never_used(chat, suffix):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in {"payroll": PAYROLL, "sales": "region,revenue\nNorth,5\nSouth,6"}.items():
        sheet = book.create_sheet(name)
        for row in rows.splitlines():
            sheet.append(row.split(","))
    book.save(saved)
    chat.add("book.xlsx", saved.getvalue())
    assert chat.ask("/pandas book_sales.revenue.sum()").answer == "11"
    assert leaked(chat.engine.export(chat.id, suffix)) == []


@pytest.mark.slow
def test_a_notebook_gives_each_step_the_stack_that_it_had(chat):
    chat.add("jan.csv", "day,units\n2026-01-05,1\n"), chat.add("feb.csv", "day,units\n2026-02-05,2\n")
    chat.ask("/pandas stack.units.sum()")
    chat.add("mar.csv", "day,units\n2026-03-05,4\n")
    chat.ask("/pandas stack.units.sum()")
    _, _, tables, *cells = (
        "".join(cell["source"]) for cell in json.loads(chat.engine.export(chat.id, ".ipynb"))["cells"]
    )
    packed = dict(re.findall(r"tables\['(\w+)'\] = unpack\(\"(.*)\"", tables))
    sizes = {name: pa.ipc.open_stream(base64.b64decode(each)).read_all().num_rows for name, each in packed.items()}
    assert sizes == {"stack": 3, "stack_in_step_1": 2}
    assert "%%step 1\nstack = stack_in_step_1\nstack.units.sum()" in cells


@pytest.mark.slow
def test_an_answer_from_a_profile_keeps_its_file(chat, model):
    chat.add("payroll.csv", PAYROLL), chat.add()
    model.script(say("Sales has 4 rows."))
    saved = load_saved(chat.engine.export(chat.id, ".json", chat.ask("How long is sales?").id))
    assert [file.name for file in saved.files] == ["sales.csv"]
