import io
import re
import threading
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from streamlit.testing.v1 import AppTest

from agent.engine.examples import FILES
from agent.models import builtin
from agent.ui import routines
from agent.ui.text import JOINER, plain
from tests.support.months import AUGUST, BY_CATEGORY, SEPTEMBER, again, answered
from tests.support.processes import ROOT, eventually
from tests.support.scripted import call, fail, say


@pytest.fixture
def open_page(engine, monkeypatch):
    monkeypatch.setattr("agent.ui.session.shared_engine", lambda: engine)

    def open_page(name, conversation):
        app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60)
        if name != "chat":
            app.switch_page(f"pages/{name}.py")
        app.query_params["c"] = conversation
        return unharmed(app.run())

    return open_page


def holding(engine, name, text):
    conversation = engine.new_conversation()
    engine.files.add(conversation, name, io.BytesIO(text))
    return conversation


def press(app, label):
    unharmed(next(button for button in app.button if button.label == label).click().run())


def unharmed(app):
    assert not app.exception
    assert not [error.value for error in app.error if "fault of its own" in error.value]
    return app


@pytest.mark.slow
def test_the_profile_charts_every_column(engine, open_page):
    app = open_page("files", holding(engine, FILES[0].name, FILES[0].read_bytes()))
    assert len(app.dataframe[0].value) == 320
    app.session_state["view"] = "Profile"
    profile = app.run().dataframe[0].value.set_index("Column")
    assert profile.loc["region", "Values"] == "East, North, South, West"
    assert {sum(profile.loc[name, "Shape"]) for name in ("date", "region", "revenue")} == {320}


@pytest.mark.slow
def test_a_row_that_was_set_aside_can_be_put_back(engine, open_page):
    conversation = holding(engine, "sales.csv", b"region,revenue\nNorth,1\nSouth,2\nEast,4\nTotal,7\n")
    app = open_page("files", conversation)
    app.session_state["view"] = "Corrections"
    app.run().multiselect[0].set_value([5])
    app.session_state["view"] = "Corrections"
    press(app, "Read it again")
    assert engine.files.of(conversation)[0].tables[0].row_count == 4


@pytest.mark.slow
def test_history_is_searched_by_what_was_asked(engine, open_page):
    for question in ("/divide 1234 2", "/divide 999 3"):
        engine.wait(engine.ask(conversation := engine.new_conversation(), question))
    app = open_page("history", conversation)
    app.text_input[0].input("1234").run()
    assert [link.label for link in app.main.get("page_link")] == [plain("/divide 1234 2")]


@pytest.mark.slow
def test_saved_instructions_reach_the_model(model, engine, open_page):
    app = open_page("settings", conversation := engine.new_conversation())
    app.text_area[0].input("Net sales is revenue less returns.")
    press(app, "Save instructions")
    model.script(say("Noted."))
    engine.wait(engine.ask(conversation, "Hello"))
    assert "Net sales is revenue less returns." in model.requests[0]["messages"][0]["content"]


@pytest.mark.slow
def test_a_long_conversation_shows_its_end_and_the_rest_on_request(engine, open_page):
    conversation = engine.new_conversation()
    for number in range(8):
        engine.wait(engine.ask(conversation, f"/divide {number} 1"))
    app = open_page("chat", conversation)
    assert [text.value for text in app.text] == [f"/divide {number} 1" for number in range(3, 8)]
    press(app, "Show earlier answers")
    assert len(app.text) == 8


@pytest.mark.slow
def test_a_stopped_steps_reason_is_given_once_above_the_means_to_mend_it(model, engine, chat, open_page):
    chat.add("august.csv", AUGUST)
    answered(chat, model, "Doubled, it would be 116,906.", BY_CATEGORY + 'by, by["Tech"] * 2')
    [run] = again(engine, chat.id, {"september.csv": SEPTEMBER})
    app = open_page("chat", run.conversation)
    [table] = (each.proto.body for each in app.get("html") if "<th>Figure</th>" in each.proto.body)
    assert "Step 1 failed." in table and "Office" not in table
    texts = [each.value for each in app.main if each.type in ("error", "markdown")]
    [reason] = (place for place, text in enumerate(texts) if 'that is now "Office"' in text)
    assert texts[reason + 1].startswith("**Mend step 1**")


def test_a_conversation_from_the_summer_keeps_its_hour_in_the_winter(monkeypatch):
    monkeypatch.setattr("streamlit.context", SimpleNamespace(timezone="Europe/London", timezone_offset=0))
    conversation = SimpleNamespace(updated=datetime(2026, 7, 31, 23, 30, tzinfo=UTC))
    assert routines.when(conversation) == "1 August 2026, 00:30"


@pytest.mark.slow
def test_code_that_cannot_be_confined_is_shown_and_waits(model, engine, open_page, unconfined):
    model.script(call("run_query", code="6 * 7"), say("Done."))
    run = engine.ask(conversation := engine.new_conversation(), "Multiply", attended=True)
    while not (run.steps and run.steps[0].state == "waiting"):
        run = engine.watch(run)
    app = open_page("chat", conversation)
    assert "6 * 7" in [code.value for code in app.code]
    press(app, "Run this step")
    assert engine.wait(run).steps[0].value == "42"


@pytest.mark.slow
def test_a_teams_server_is_not_called_this_computer(model, open_engine, open_page, unconfined, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_API_TOKENS", f"ana@example.com:{'t' * 32}")
    engine = open_engine().on_behalf_of("ana@example.com")
    monkeypatch.setattr("agent.ui.session.shared_engine", lambda: engine)
    monkeypatch.setattr("agent.ui.login.owner", lambda _: engine.owner)
    model.script(fail(401, "Wrong key"), call("run_query", code="6 * 7"))
    engine.wait(engine.ask(conversation := engine.new_conversation(), "Hello"))
    run = engine.ask(conversation, "Multiply", attended=True)
    eventually(lambda: [step for step in engine.run(run.id).steps if step.state == "waiting"])
    pages = [open_page(name, conversation) for name in ("chat", "files", "history", "settings")]
    kinds = "markdown", "caption", "error", "warning", "info", "success"
    text = " ".join(element.value for page in pages for kind in kinds for element in page.get(kind))
    engine.stop(run.id)
    assert "Read it first" in text and "API key" in text and "Data goes to" in text
    assert re.findall("this computer|this machine|in Settings", text, re.IGNORECASE) == []


@pytest.mark.slow
def test_two_questions_that_need_a_model_offer_one_button_to_connect_it(engine, open_page):
    conversation = holding(engine, "sales.csv", b"region,revenue\nNorth,1\n")
    for question in "Why?", "How?":
        engine.wait(engine.ask(conversation, question))
    labels = [button.label for button in open_page("chat", conversation).button]
    assert (labels.count("Retry"), labels.count("Connect a model")) == (2, 1)


@pytest.mark.slow
def test_the_built_in_model_states_its_size_and_starts_on_one_click(engine, open_page, monkeypatch):
    def download(settings, progress):
        progress("Downloading: 1 of 4 GB", 0.25)
        finished.wait()

    finished = threading.Event()
    monkeypatch.setattr(builtin, "is_installed", lambda: True)
    monkeypatch.setattr(builtin, "start", download)
    app = open_page("settings", engine.new_conversation())
    app.pills(key="provider").set_value("builtin").run()
    assert any(builtin.BUILT_IN.size in text.value for text in app.markdown)
    press(app, "Download and start")
    assert eventually(lambda: app.run().get("progress")[0].value) == 25
    finished.set()


@pytest.mark.slow
def test_another_owners_conversation_does_not_open(engine, open_page):
    theirs = holding(engine.on_behalf_of("someone else"), "secret.csv", b"a\n1\n")
    app = open_page("files", theirs)
    assert "not here" in app.toast[0].value
    assert not app.dataframe


@pytest.mark.slow
@given(st.text(st.sampled_from("*_`~$[]()!<>#-=:|\\&;@./ \nw1a")))
def test_plain_text_reads_as_itself_in_markdown(text):
    tokens = MarkdownIt("js-default").parse(plain(text))
    inline = [child for token in tokens for child in token.children or []]
    assert {token.type for token in tokens + inline} <= {"paragraph_open", "inline", "paragraph_close", "text"}
    shown = "".join(child.content for child in inline)
    assert shown.replace(JOINER, "") == " ".join(text.split())
    assert not re.search(r"://|www\.|\w@|:\w|->|--", shown)
