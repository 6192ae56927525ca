"""The whole path of the built-in model, on small real models. Run by .ci/local-model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from langchain_core.messages import HumanMessage, ToolMessage

from agent.errors import ModelError, SetupError
from agent.models import CannotSeeError, Connection, builtin, check_connection, current_connection, save_connection
from agent.models.builtin_server import FILES
from agent.models.chat import Model
from agent.settings import Settings
from tests.processes import all_end
from tests.scripted import ScriptedModel

pytestmark = [pytest.mark.download, pytest.mark.skipif(not builtin.is_installed(), reason="needs the local extra")]

SEEING, TEXT_ONLY = "HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
# The small model knows no tools, so its chat template shows it some calls, and its server is told how they look.
EXAMPLES = "".join(
    f"<|im_start|>user\nUse the divide tool to divide {a} by {b}.<|im_end|>\n<|im_start|>assistant\n"
    f'<call>{{"name": "divide", "arguments": {{"a": {a}, "b": {b}}} }}</call><|im_end|>\n'
    for a, b in [(84, 7), (1200, 3), (55, 11)]
)
PLAIN_TURNS = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}{% for call in turn.tool_calls %}"
    "<call>{{ call.function | tojson }}</call>{% endfor %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n\n"
)
CALL_FIELD = {"open": "<call>", "close": "</call>", "content": "json", "repeats": True}
REPLY_FORMAT = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": CALL_FIELD | {"transform": {"type": "function", "function": "{content}"}},
        "content": {"close": "<|im_end|>", "content": "text"},
    },
}
START_AND_WAIT = """
import time
from agent.models import builtin
from agent.settings import Settings
builtin.start(Settings(), lambda *_: None)
print("ready", flush=True)
time.sleep(300)
"""


@pytest.fixture(autouse=True)
def own_hub_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path_factory.getbasetemp() / "hub"))
    yield
    builtin.stop()


def download(name):
    from huggingface_hub import snapshot_download

    return snapshot_download(name, cache_dir=os.environ["HF_HUB_CACHE"], **FILES)


def test_a_model_is_downloaded_with_progress_served_on_loopback_and_reads_a_picture():
    settings, shown = Settings(model=SEEING), []
    save_connection(settings, Connection(api_key="sk-saved"))

    connection = builtin.start(settings, lambda line, share: shown.append((line, share)))

    shares = [share for _, share in shown if share is not None]
    assert shares == sorted(shares) and shares[0] == 0 and shares[-1] > 0.5
    assert any("0.00 of 0.52 GB" in line for line, _ in shown)
    assert current_connection(settings) == connection == builtin.start(settings, print)
    assert connection.destination == "this computer"
    family = psutil.Process().children(recursive=True)
    assert {one.laddr.ip for process in family for one in process.net_connections()} == {"127.0.0.1"}

    reached, tools, vision = check_connection(connection, 240)
    assert reached.ok and vision.ok, vision.detail
    assert not tools.ok and SEEING in tools.detail  # this small model knows nothing of tools

    builtin.stop()
    assert all_end(family, seconds=20)
    assert current_connection(settings) is None


def test_a_text_model_answers_and_no_question_goes_elsewhere_if_it_dies():
    settings = Settings(model=TEXT_ONLY, OPENAI_API_KEY="sk-hosted")
    model, drafts = Model(builtin.start(settings, lambda *_: None), 120), []

    reply = model.reply([HumanMessage("What is the capital of France?")], [], on_text=drafts.append)
    assert "Paris" in reply.content and drafts[-1].strip() == reply.content
    assert reply.usage_metadata["output_tokens"] > 0
    with pytest.raises(CannotSeeError):
        model.look(b"", "Read this.")

    [server] = psutil.Process().children()
    family = [server, *server.children(recursive=True)]
    server.kill()
    assert all_end(family, seconds=20)
    assert current_connection(settings).provider == "builtin"
    with pytest.raises(ModelError, match="no longer running"):
        model.reply([HumanMessage("Hello")], [])


def test_a_model_in_a_folder_calls_a_tool_and_takes_the_result(tmp_path):
    folder = shutil.copytree(download(TEXT_ONLY), tmp_path / "model")
    tokenizer = json.loads((folder / "tokenizer_config.json").read_bytes())
    tokenizer |= {"chat_template": EXAMPLES + PLAIN_TURNS, "response_template": REPLY_FORMAT}
    (folder / "tokenizer_config.json").write_text(json.dumps(tokenizer))
    model = Model(builtin.start(Settings(model=str(folder)), lambda *_: None), 120)
    question, tools = HumanMessage("Use the divide tool to divide 6790 by 5."), [{"name": "divide"}]

    reply = model.reply([question], tools)

    [call] = reply.tool_calls
    assert (call["name"], call["args"]) == ("divide", {"a": 6790, "b": 5})
    again = HumanMessage("Use the divide tool to divide 1358 by 2.")
    after = model.reply([question, reply, ToolMessage("1358", tool_call_id=call["id"]), again], tools)
    assert after.tool_calls[0]["args"] == {"a": 1358, "b": 2}


def test_a_downloaded_model_starts_without_the_hub_and_dies_with_footnote(monkeypatch):
    download(TEXT_ONLY)
    monkeypatch.setenv("FOOTNOTE_MODEL", TEXT_ONLY)
    monkeypatch.setenv("PYTHONPATH", str(Path(builtin.__file__).parents[2]))
    with ScriptedModel() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        with subprocess.Popen([sys.executable, "-c", START_AND_WAIT], stdout=subprocess.PIPE, text=True) as footnote:
            said = footnote.stdout.readline()
            family = psutil.Process(footnote.pid).children(recursive=True)
            footnote.kill()
    assert said == "ready\n" and hub.visits == []
    assert family and all_end(family, seconds=20)


def test_a_model_that_the_hub_lacks_is_named(monkeypatch):
    settings = Settings(model="nobody/nothing")
    with ScriptedModel() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        with pytest.raises(SetupError, match="Could not download nobody/nothing"):
            builtin.start(settings, lambda *_: None)
    assert current_connection(settings) is None and not builtin.was_chosen(settings)
