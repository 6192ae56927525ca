import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.support.processes import ROOT

# Libraries that come with an extra's own, or with Jupyter, where an exported notebook runs.
OPTIONAL = {"authlib", "botocore", "huggingface_hub", "IPython", "kombu", "redis", "tqdm"}
PYWIN32 = ["pywintypes", *(f"win32{name}" for name in ("api", "con", "event", "file", "job", "pipe", "security"))]
OPEN_THE_APP = """
import sys
from streamlit.testing.v1 import AppTest
page = AppTest.from_file(sys.argv[1], default_timeout=200).run()
assert not page.exception and page.chat_input, page.exception
"""
needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="installs with uv")


def run(*command):
    apart = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    ended = subprocess.run(command, env=apart, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def install(folder, *what):
    """The scripts of a new environment."""
    run("uv", "venv", "--python", sys.executable, folder)
    run("uv", "--no-config", "pip", "install", "--python", folder, *what)
    return folder / ("Scripts" if os.name == "nt" else "bin")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (getattr(node, "module", alias.name).partition(".")[0] for alias in node.names)


@pytest.mark.slow
def test_every_library_that_is_imported_is_required():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    lines = (ROOT / "requirements.txt").read_text().splitlines() + [line for each in extras.values() for line in each]
    required, providers = {re.match(r"[\w-]*", line)[0] for line in lines}, packages_distributions()
    providers |= {library: ["pywin32"] for library in PYWIN32}
    sources = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("agent/**/*.py")]
    libraries = {name for path in sources for name in imported_by(path)} - {
        "agent",
        *sys.stdlib_module_names,
        *OPTIONAL,
    }
    for library in libraries:
        assert required & {name.lower().replace("_", "-") for name in providers.get(library, [library])}, library


@pytest.mark.slow
@needs_uv
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_once_installed_it_runs_from_any_folder(tmp_path, source):
    if source == "wheel":
        run("uv", "build", "--wheel", "--out-dir", "dist", ROOT)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    scripts = install(tmp_path / "env", next(tmp_path.glob("dist/*.whl"), f"git+{ROOT.as_uri()}"))
    [package] = [path.parent for path in tmp_path.glob("env/**/site-packages/footnote/__main__.py")]
    assert not (package.parent / "agent").exists() and (package / ".streamlit" / "config.toml").exists()

    (tmp_path / "agent.py").write_text("raise SystemExit('The current folder was imported.')")
    files = [package / "agent" / "samples" / name for name in ("transactions.csv", "statement.pdf")]
    question = "Reconcile the Harbour Parts statement with our transactions"
    answer = json.loads(run(scripts / "footnote", "ask", question, *files, "--json"))
    assert answer["figures"] and all(figure["traced"] for figure in answer["figures"])
    run(scripts / "footnote", "export", answer["conversation"], "--to", "report.html")
    assert "INV-2900" in (tmp_path / "report.html").read_text(encoding="utf-8")
    run(scripts / "python", "-P", "-c", OPEN_THE_APP, package / "app.py")


@pytest.mark.slow
@needs_uv
def test_the_requirements_alone_run_the_app_from_another_folder(tmp_path):
    scripts = install(tmp_path / "env", "-r", ROOT / "requirements.txt")
    run(scripts / "python", "-c", OPEN_THE_APP, ROOT / "app.py")
    answer = run(
        scripts / "python",
        "-c",
        f"import sys; sys.path.append({str(ROOT)!r}); from agent.cli.commands import app; app()",
        "ask",
        "/pandas 6 * 7",
        "--json",
    )
    assert json.loads(answer)["answer"] == "42"
