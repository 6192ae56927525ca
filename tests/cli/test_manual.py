import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from typer.main import get_command

from agent.cli.commands import app
from agent.cli.options import FIXES
from agent.core.settings import Settings
from agent.engine.schemas import AnswerJson, FileJson, StepJson, TableJson
from agent.tools.commands import USAGE
from tests.support.make_samples import transactions
from tests.support.processes import ROOT
from tests.support.scripted import call, say
from tests.support.serving import serving

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def manual(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(language, page="cli.md"):
    return "".join(re.findall(rf"```{language}\n(.*?)```", manual(page), re.DOTALL))


def missing_from(page, names):
    return [name for name in names if name not in manual(page)]


def test_every_command_that_the_manual_shows_works(footnote):
    Path("questions.jsonl").write_text(blocks("jsonl"))
    transactions(3).to_csv("next-quarter.csv", index=False)
    first, *others = [shlex.split(line)[1:] for line in blocks("sh").splitlines()]
    conversation = footnote(*first).out.split()[-1]
    for arguments in others:
        ended = footnote(*(conversation if word == "CONVERSATION" else word for word in arguments))
        assert ended.status == 0 and ended.out, (arguments, ended.err)


@pytest.mark.slow
def test_the_commands_shown_for_documents_work(footnote):
    for line in blocks("sh", "documents.md").splitlines():
        ended = footnote(*shlex.split(line, comments=True)[1:])
        assert ended.status == 0 and ended.out, (line, ended.err)


@pytest.mark.slow
def test_the_requests_shown_for_the_api_work(model, home):
    def curl(line):
        return json.loads(subprocess.check_output(shlex.split(line.replace(shown, url), comments=True)))

    Path("sales.csv").write_text("region,revenue\nNorth,120\nSouth,80\n")
    model.script(call("run_query", code="df.groupby('region').revenue.sum()"), say("North sold 120."))
    shown, (upload, query) = "http://127.0.0.1:8501/", blocks("sh", "api.md").replace("\\\n", "").splitlines()
    with serving(home, model.env) as url:
        answer = curl(query.replace("9f2c…", curl(upload)["id"]))
    assert answer["answer"] == "North sold 120."


def test_every_link_leads_to_a_page_and_its_heading():
    for page in PAGES:
        for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            if heading:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
                assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], page.name


def test_the_manual_names_every_command_option_and_key():
    commands = get_command(app).commands
    options = [(each.secondary_opts or each.opts)[0] for command in commands.values() for each in command.params]
    names = [f"`footnote {name}" for name in commands] + [option for option in options if option.startswith("--")]
    assert missing_from("cli.md", [*names, *(f"`{fix}`" for fix in FIXES)]) == []
    assert missing_from("steps.md", [f"`{usage}`" for usage in USAGE]) == []
    for schema in (AnswerJson, StepJson, FileJson, TableJson):
        assert missing_from("api.md", [f"`{key}`" for key in schema.model_fields]) == []


def test_the_architecture_names_every_package():
    packages = [path.parent.name for path in ROOT.glob("agent/*/**/__init__.py")]
    assert missing_from("architecture.md", [f"{name}/" for name in packages]) == []


def test_every_module_that_the_manual_names_exists():
    """In a table's row that starts with a package, the module must be in that package."""
    modules = [
        ROOT / "app.py",
        *(path for top in ("agent", "tests", "benchmarks") for path in ROOT.glob(f"{top}/**/*.py")),
    ]
    for line in (line for page in PAGES for line in page.read_text(encoding="utf-8").splitlines()):
        package = re.match(r"\| `([\w/]+/)` \|", line)
        for name in re.findall(r"`([\w/]+\.py)`", line):
            wanted = f"agent/{package[1]}{name}" if package else name
            assert any(module.match(wanted) for module in modules), wanted


def test_the_manuals_settings_are_real_and_have_those_defaults():
    rows = re.findall(r"^\| `(?:FOOTNOTE_)?([A-Z_]+)` \| (.*?) ?\|", manual("settings.md"), re.MULTILINE)
    defaults = {name: str(Settings.model_fields[name.lower()].default) for name, _ in rows}
    stated = {name: default for name, default in rows if default.isdigit() or default == "False"}
    assert len(stated) == 7 and stated.items() <= defaults.items()
