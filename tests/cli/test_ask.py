import json
from pathlib import Path

import pytest

from tests.support.chats import BY_REGION, TOTAL
from tests.support.scripted import call, fail, say

ANSWER_KEYS = {"id", "conversation", "error", "answer", "generated_code", "intermediate_steps", "figures", "usage"}
STEP_KEYS = {"number", "tool", "input", "ok", "output", "warnings", "seconds", "pages"}


def write_batch(*lines, encoding="utf-8"):
    text = "\r\n".join(line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
    Path("batch.jsonl").write_bytes(text.encode(encoding))


@pytest.mark.slow
def test_an_answer_in_json_has_its_steps_and_footnotes(footnote, model):
    model.script(call("run_query", code="df.oops"), call("run_query", code=BY_REGION), say("😀 North sold $1.5K."))
    ended = footnote("ask", "Who sold most?", "sales.csv", "--json")
    [answer] = ended.lines
    assert (ended.status, ended.err, answer["error"], answer["answer"]) == (0, "", None, "😀 North sold $1.5K.")
    assert answer["generated_code"] == BY_REGION and answer["id"] and answer["conversation"]
    failed, worked = answer["intermediate_steps"]
    assert worked.keys() >= STEP_KEYS and (failed["ok"], worked["ok"]) == (False, True)
    assert (worked["number"], worked["tool"], worked["input"]) == (2, "run_query", {"code": BY_REGION})
    assert worked["output"].split("\n")[2] in model.requests[-1]["messages"][-1]["content"]
    expected = {"text": "$1.5K", "start": 13, "end": 18, "traced": True, "problem": None, "step": 2}
    expected |= {"file": None, "page": None, "source": "North · revenue = 1510.5"}
    assert answer["figures"][0].items() >= expected.items()
    assert answer["usage"]["model_calls"] == 3 and min(answer["usage"].values()) > 0


@pytest.mark.slow
def test_the_terminal_shows_steps_warnings_and_footnotes(footnote, model):
    code = f'print(len(df[df.region == "north"]))\n{BY_REGION}'
    answer = say("North sold 1,510.50 [7] and\x1b[2J East 123.45.")
    model.script(call("run_query", code=code, purpose="[red]Totals"), answer, answer)
    status, out, _ = footnote("ask", "Who sold what?", "sales.csv")
    assert status == 0 and "Step 1: [red]Totals" in out and BY_REGION in out and out.count("Warning:") == 1
    assert "1,510.50[1]" in out and "[1] 1,510.50: Step 1: North · revenue = 1510.5" in out
    assert "UNSOURCED]" in out and "figures traced" in out
    assert "\x1b" not in out and "[7]" not in out


def test_a_conversation_can_be_continued(footnote):
    [first] = footnote("ask", f"/pandas {BY_REGION}.reset_index()", "sales.csv", "--json").lines
    [second] = footnote("ask", "/pandas step_1.revenue.max()", "--conversation", first["conversation"], "--json").lines
    assert (second["answer"], second["conversation"]) == ("1510.5", first["conversation"])


def test_a_batch_answers_in_order_each_in_its_own_conversation_and_survives_bad_lines(footnote, model):
    model.script(fail(401))
    write_batch(
        {"id": "total", "question": f"/pandas {TOTAL}", "files": ["sales.csv"]},
        {"id": 2, "question": "/pandas df"},
        "",
        "not JSON",
        {"id": "no question"},
        {"id": "no file", "question": "/pandas df", "files": ["sales.csv", "missing.csv"]},
        {"id": "no path", "question": "/pandas df", "files": ["\0"]},
        {"id": "folder", "question": "/pandas df", "files": ["."]},
        {"id": "no key", "question": "Hello"},
        {"question": "/divide 6790 5"},
    )
    ended = footnote("ask", "--batch", "batch.jsonl", "--json")
    first, *failed, last = lines = ended.lines
    assert ended.status == 1 and all(line.keys() == first.keys() >= ANSWER_KEYS for line in lines)
    assert (first["id"], first["answer"], last["answer"], len(last["id"])) == ("total", "2488.5", "1358.0", 32)
    causes = {2: "df", None: "line 4", "no question": "line 5", "no file": "missing.csv", "no path": "cannot be opened"}
    causes |= {"folder": "not a file", "no key": "API key"}
    assert [line["id"] for line in failed] == list(causes)
    assert all(line["answer"] is None and causes[line["id"]] in line["error"] for line in failed)


@pytest.mark.parametrize(("encoding", "answer"), [("utf-8-sig", "é"), ("utf-16", "é"), ("cp1252", None)])
def test_a_batch_saved_on_windows_is_read_right_or_refused(footnote, encoding, answer):
    write_batch({"id": 1, "question": "/pandas 'é'"}, encoding=encoding)
    [line] = footnote("ask", "--batch", "batch.jsonl", "--json").lines
    assert (line["id"], line["answer"]) == (1, answer) and (answer or "UTF-8" in line["error"])


def test_bytes_that_are_not_text_in_a_question_or_a_name_cause_no_crash(footnote):
    assert footnote("ask", "/pandas 'caf\udce9'", "--json").lines[0]["answer"] == "caf?"
    assert "cannot be opened" in footnote("read", "caf\udce9.csv", "--json").lines[0]["error"]


def test_a_failure_goes_to_standard_error_with_status_1(footnote):
    status, _, err = footnote("ask", "What is the total?", "sales.csv")
    assert status == 1 and "needs a model" in err


def test_a_bad_setting_is_named(footnote, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_STEP_SECONDS", "soon")
    status, out, err = footnote("ask", "/divide 1 2", "--json")
    assert (status, out) == (1, "") and "FOOTNOTE_STEP_SECONDS" in err


@pytest.mark.parametrize(
    "line",
    [
        "ask",
        "ask Hello --batch sales.csv",
        "ask --batch missing.jsonl",
        "ask Hello --type revenue=money",
        "read",
        "export 1 --to report.pdf",
        "rerun saved.json --pair sales.csv",
    ],
)
def test_wrong_usage_gives_status_2(footnote, line):
    assert footnote(*line.split())[:2] == (2, "")


@pytest.mark.parametrize(
    ("typed", "ran", "status"),
    [("yes\nyes\n", 2, 0), ("all\n", 2, 0), ("yes\nno\n", 1, 1), ("\n", 0, 1), ("", 0, 1)],
    ids=["each", "all", "only the first", "no by default", "end of input"],
)
def test_where_code_cannot_be_confined_the_command_line_asks(
    footnote, model, unconfined, monkeypatch, typed, ran, status
):
    monkeypatch.setattr("agent.cli.commands._is_attended", lambda: True)
    model.script(call("run_query", code="11 + 1"), call("run_query", code="22 + 2"), say("Done."))
    ended = footnote("ask", "Add up", "--json", typed=typed)
    assert (ended.status, unconfined) == (status, ["11 + 1", "22 + 2"][:ran]) and "11 + 1" in ended.err
    assert [line["status"] for line in ended.lines] == ["stopped" if status else "done"]


def test_with_nobody_at_the_terminal_unconfined_code_is_refused(footnote, model, unconfined):
    model.script(call("run_query", code="1"))
    status, _, err = footnote("ask", "Add up", typed="yes\n")
    assert (status, unconfined) == (1, []) and "FOOTNOTE_ALLOW_UNCONFINED" in err
