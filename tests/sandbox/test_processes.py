import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

from agent.core.errors import StoppedError
from agent.core.frames import open_frame, write_table
from agent.sandbox import Protection, Sandbox
from agent.sandbox.child.confinement import macos
from agent.sandbox.child.confinement.libraries import readable_paths
from agent.sandbox.host import processes, runner
from tests.support.processes import all_end

LINUX = sys.platform == "linux"
on_linux = pytest.mark.skipif(not LINUX, reason="needs Linux")
either_way = pytest.mark.parametrize(
    "fork", [pytest.param(True, marks=on_linux), pytest.param(False, marks=pytest.mark.slow)]
)
BUSY = "sum(range(10**15))"  # holds the interpreter's lock, so nothing inside the process could end it


@pytest.fixture
def make():
    made = []
    yield lambda *limits, **options: made.append(Sandbox(*limits, **options)) or made[-1]
    for sandbox in made:
        sandbox.close()


def python(program, **options):
    return subprocess.Popen(
        [sys.executable, "-c", program], cwd=processes.PROJECT, stdout=subprocess.PIPE, text=True, **options
    )


@pytest.mark.slow
@either_way
def test_an_endless_step_ends_on_time_and_the_next_is_right(run, make, fork):
    before = set(psutil.Process().children(recursive=True))
    sandbox = make(1, 512, fork=fork)
    assert "stopped after 1 seconds" in run(BUSY, sandbox).error
    assert run("orders.amount.sum()", sandbox).value == "555"
    family = set(psutil.Process().children(recursive=True)) - before
    sandbox.close()
    assert family and all_end(family, seconds=10)


def test_stop_ends_a_step(run):
    answers = iter([False, True])
    with pytest.raises(StoppedError):
        run(BUSY, stopped=lambda: next(answers))
    assert run("1 + 1").value == "2"


@pytest.mark.slow
def test_twenty_steps_at_once_each_get_their_own_answer(sandbox, tables, tmp_path):
    def ask(number):
        code = f"print('mine is', {number})\ndf.amount.sum() + {number}"
        outcome = sandbox.run(code, tables, df="orders", keep=tmp_path / str(number))
        return outcome.printed, outcome.value

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(ask, range(20))) == [(f"mine is {n}", str(555 + n)) for n in range(20)]


@either_way
def test_two_conversations_at_once_see_only_their_own_table_and_prints(make, sandbox, tmp_path, fork):
    shared = sandbox if fork else make(30, 512, fork=False)

    def ask(owner):
        write_table(pa.table({"owner": [owner]}), tmp_path / owner)
        code = """import time
pd.seen = [*getattr(pd, 'seen', []), df.owner[0]]
for _ in range(3): print(*pd.seen); time.sleep(0.05)
df"""
        outcome = shared.run(code, {"t": tmp_path / owner}, df="t", keep=tmp_path / f"{owner}.result")
        return outcome.printed.split(), open_frame(tmp_path / f"{owner}.result" / outcome.table.result)[
            "owner"
        ].tolist()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, "ab")) == [(["a"] * 3, ["a"]), (["b"] * 3, ["b"])]


def test_a_result_that_cannot_be_saved_says_so(run, keep):
    keep.write_text("a file, where the folder should be")
    assert "could not be saved" in run("df").error


def test_a_step_changes_nothing_for_the_next(run):
    assert run("df.loc[0, 'amount'] = 0\norders['amount'] *= 2\npd.left_behind = 1\ndf.amount.sum()").value == "910"
    assert run("df.amount.sum(), hasattr(pd, 'left_behind')").value == "(555, False)"


@pytest.mark.slow
def test_runs_repeat_exactly_in_any_process(run, make):
    code = """import random
        hash('a'), random.random(), np.random.rand(), np.random.default_rng().random(), df.sample(3).order.tolist()"""
    code = code.replace("\n        ", "\n")
    assert run(code).value == run(code).value == run(code, make(30, 512, fork=False)).value is not None


@pytest.mark.slow
@either_way
def test_killing_the_app_leaves_no_process(fork):
    program = f"""
from pathlib import Path
from agent.sandbox import Sandbox
sandbox = Sandbox(600, 512, fork={fork})
sandbox.protection()
sandbox.run("0", {{}}, df=None, keep=Path("unused"))
sandbox.run({BUSY!r}, {{}}, df=None, keep=Path("unused"), stopped=lambda: print(flush=True))"""
    with python(program) as app:
        for _ in range(20):
            app.stdout.readline()
        family = psutil.Process(app.pid).children(recursive=True)
        app.kill()
    assert len(family) >= 2 + (sys.platform != "win32")  # the step, the spare, and whatever started them
    assert all_end(family, seconds=10)


@on_linux
@pytest.mark.slow
def test_a_killed_worker_is_replaced(run, make):
    before = set(psutil.Process().children())
    sandbox = make(30, 512)
    sandbox.protection()
    [worker] = set(psutil.Process().children()) - before
    family = [worker, *worker.children()]
    worker.kill()
    assert all_end(family, seconds=10)
    assert run("1 + 1", sandbox).value == "2"


@pytest.mark.slow
def test_the_app_does_not_load_pandas_to_make_a_sandbox():
    with python("import sys, agent.sandbox as s; s.Sandbox(1, 1); print('pandas' in sys.modules)") as app:
        assert app.stdout.read() == "False\n"


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize(("library", "breach"), [("pyseccomp", "use the network"), ("py_landlock", "read your files")])
def test_a_missing_layer_is_reported_and_steps_still_run(run, make, monkeypatch, library, breach):
    monkeypatch.setattr(processes, "START", f"{processes.START}; sys.modules[{library!r}] = None")
    sandbox = make(30, 512)
    assert not sandbox.protection().confined
    assert breach in sandbox.protection().summary
    assert run("orders.amount.sum()", sandbox).value == "555"


@on_linux
@pytest.mark.slow
def test_a_step_is_not_run_if_confinement_fails_after_the_self_test_passed(run, make, monkeypatch):
    monkeypatch.setattr(processes, "START", f"{processes.START}; sys.modules['pyseccomp'] = None")
    monkeypatch.setattr(runner, "run_self_test", lambda _: Protection(True, ""))
    sandbox = make(30, 512)
    sandbox.protection()
    outcome = run("print('ran')", sandbox)
    assert ("could not confine" in outcome.error, outcome.printed) == (True, "")


@on_linux
@pytest.mark.slow
def test_macos_needs_none_of_linuxs_modules():
    program = """
import sys, subprocess, pandas, plotly.express, psutil, pyarrow, agent.core.settings
sys.platform = "darwin"
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pyseccomp", "py_landlock"]))
import agent.sandbox.host.supervisor, agent.sandbox.child.worker
ours = {name.rpartition(".")[2] for name in sys.modules if name.startswith("agent.")}
print(sorted(ours & {"linux", "fork_server", "macos"}))"""
    with python(program) as app:
        assert app.stdout.read() == "['macos']\n"


def test_a_worker_that_cannot_start_is_an_error_and_not_confined(run, make, monkeypatch):
    monkeypatch.setattr(processes, "START", "raise SystemExit")
    sandbox = make(30, 512)
    assert not sandbox.protection().confined
    assert "could not start" in run("1", sandbox).error


def test_private_folders_stay_unreadable_inside_a_library_folder(tmp_path):
    packages = tmp_path.resolve() / "project" / ".venv" / "site-packages"
    for name in ("pandas", "footnote", "data/home"):
        (packages / name).mkdir(parents=True)
    private = [str(path) for path in (packages.parents[1], packages / "footnote", packages / "data" / "home")]
    readable = readable_paths([str(packages)], private)
    assert [path for path in readable if tmp_path.resolve() in path.parents] == [packages / "pandas"]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX paths")
def test_the_macos_profile_denies_by_default_and_keeps_a_path_as_text():
    profile = macos.profile([Path("/lib")], [Path('/a") (allow default) ("é')])
    assert "(deny default)" in profile
    assert profile.endswith('(allow file-read* (literal "/a\\") (allow default) (\\"é"))\n')
