import re
import shlex
from pathlib import Path

from typer.main import get_command

from agent.cli import app
from agent.settings import Settings
from agent.tools.commands import USAGE
from agent.wire import AnswerReport, FileReport
from tests.engine.chats import ROOT
from tests.make_samples import transactions

MANUAL = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def test_every_command_that_the_manual_shows_works(footnote):
    Path("questions.jsonl").write_text(blocks("jsonl"))
    transactions(3).to_csv("next-quarter.csv", index=False)
    first, *others = [shlex.split(line)[1:] for line in blocks("sh").splitlines()]
    conversation = footnote(*first).out.split()[-1]
    for arguments in others:
        ended = footnote(*(conversation if word == "CONVERSATION" else word for word in arguments))
        assert ended.status == 0 and ended.out, (arguments, ended.err)


def test_the_manual_names_every_command_option_and_key():
    commands = get_command(app).commands
    options = [(each.secondary_opts or each.opts)[0] for command in commands.values() for each in command.params]
    names = [f"`footnote {name}" for name in commands] + [option for option in options if option.startswith("--")]
    names += [f"`{name}`" for name in (*USAGE, *AnswerReport.model_fields, *FileReport.model_fields)]
    assert [name for name in names if name not in MANUAL] == []


def test_the_manuals_settings_are_real_and_have_those_defaults():
    rows = re.findall(r"^\| `(?:FOOTNOTE_)?([A-Z_]+)` \| (.*?) ?\|", MANUAL, re.MULTILINE)
    defaults = {name: str(Settings.model_fields[name.lower()].default) for name, _ in rows}
    stated = {name: default for name, default in rows if default.isdigit() or default == "False"}
    assert len(stated) == 6 and stated.items() <= defaults.items()
