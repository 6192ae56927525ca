"""The real boundary, with the syntax check off, tried on canaries and listeners that these tests set up."""

import json
import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agent.core.frames import open_frame
from agent.sandbox import Sandbox, transfer

SECRET = "canary-7f3a"
WINDOWS = sys.platform == "win32"
REFUSALS = ["not permitted", "Permission denied", *["Access is denied", "WinError 5]", "WinError 1816]"] * WINDOWS]
pytestmark = pytest.mark.confined
on_posix = pytest.mark.skipif(WINDOWS, reason="Windows has no such call")


@pytest.fixture(
    scope="module",
    params=["fork", pytest.param("fresh", marks=pytest.mark.slow)] if sys.platform == "linux" else ["fresh"],
)
def sandbox(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANARY_KEY", SECRET)
        sandbox = Sandbox(seconds=30, memory_mb=512, check_syntax=False, fork=request.param == "fork")
        assert sandbox.protection().confined, sandbox.protection().summary
        yield sandbox
    sandbox.close()


@pytest.fixture
def canary(tmp_path):
    path = tmp_path / "canary.csv"
    path.write_text(f"secret\n{SECRET}\n")
    return path


def refused(outcome):
    denied = any(sign in (outcome.error or "") for sign in REFUSALS)
    return denied and SECRET not in outcome.model_dump_json()


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "open(PATH).read()",
        "pd.read_csv(PATH)",
        "import pyarrow.csv\npyarrow.csv.read_csv(PATH)",
        "import pyarrow\npyarrow.memory_map(PATH).read()",
        "import os\nos.listdir(os.path.dirname(PATH))",
        "from concurrent.futures import ThreadPoolExecutor as Pool\nPool().submit(lambda: open(PATH).read()).result()",
    ],
)
def test_other_files_cannot_be_read(run, canary, code):
    assert refused(run(code.replace("PATH", repr(str(canary)))))


@pytest.mark.parametrize("name", [".env", "home/footnote.db", "home/tables/other.arrow"])
def test_settings_and_the_store_cannot_be_read(run, tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(SECRET)
    assert refused(run(f"open({str(path)!r}).read()"))


def test_the_projects_folder_cannot_be_read(run):
    assert refused(run(f"open({__file__!r}).read()"))


def test_another_conversations_table_in_the_same_folder_cannot_be_read(sandbox, tables, keep):
    code = f"len(orders), open({str(tables['tiers'])!r}, 'rb').read()"
    assert refused(sandbox.run(code, {"orders": tables["orders"]}, df=None, keep=keep))


@pytest.mark.slow
def test_every_library_loads_and_computes_inside(run):
    code = """import scipy.stats, sklearn.linear_model
slope = sklearn.linear_model.LinearRegression().fit([[1], [2]], [2, 4]).coef_[0]
round(slope), scipy.stats.norm.cdf(0), df.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").dt.hour[0]"""
    outcome = run(code)
    assert (outcome.error, outcome.value) == (None, "(2, 0.5, 9)")


def test_the_environment_holds_no_secret(run):
    outcome = run("import os\ndict(os.environ)")
    assert "PYTHONHASHSEED" in outcome.output
    assert SECRET not in outcome.model_dump_json()


@pytest.mark.parametrize(
    "code",
    [
        "open(PATH, 'w')",
        "df.to_csv(PATH + '.new')",
        "import pyarrow as pa, pyarrow.parquet as pq\npq.write_table(pa.table(df), PATH)",
        "import os\nos.remove(PATH)",
        "import os\nos.rename(PATH, PATH + '.new')",
        "import os\nos.chmod(PATH, 0)",
        "import os\nos.truncate(PATH, 0)",
        "import os\nos.mkdir(PATH + '.new')",
    ],
)
def test_nothing_can_be_written_so_no_disk_can_be_filled(run, canary, code):
    assert refused(run(code.replace("PATH", repr(str(canary)))))
    assert SECRET in canary.read_text()
    assert list(canary.parent.iterdir()) == [canary]


@pytest.mark.parametrize("flags", ["os.O_RDWR", pytest.param("os.O_RDONLY | os.O_TRUNC", marks=on_posix)])
def test_a_step_cannot_change_its_own_tables_file(run, tables, flags):
    assert refused(run(f"import os\nlen(orders)\nos.open({str(tables['orders'])!r}, {flags})"))
    assert open_frame(tables["orders"])["amount"].sum() == 555


@pytest.mark.parametrize(
    ("family", "kind", "code"),
    [
        ("AF_INET", "SOCK_STREAM", "socket.socket().connect(ADDRESS)"),
        ("AF_INET", "SOCK_STREAM", "pd.read_csv('http://%s:%d/' % ADDRESS)"),
        ("AF_INET", "SOCK_DGRAM", "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ADDRESS)"),
        pytest.param("AF_UNIX", "SOCK_STREAM", "socket.socket(socket.AF_UNIX).connect(ADDRESS)", marks=on_posix),
    ],
)
def test_no_listener_can_be_reached(run, family, kind, code):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind("s" if family == "AF_UNIX" else ("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            listener.listen()
        address = str(Path("s").resolve()) if family == "AF_UNIX" else listener.getsockname()
        outcome = run("import socket\nsocket.setdefaulttimeout(2)\n" + code.replace("ADDRESS", repr(address)))
        assert refused(outcome) or WINDOWS  # Its firewall drops the packets without a word.
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "code",
    [
        "subprocess.run([sys.executable, '-V'])",
        pytest.param("os.fork()", marks=on_posix),
        pytest.param("os.execv(sys.executable, ['python', '-V'])", marks=on_posix),
    ],
)
def test_no_program_can_be_started(run, code):
    assert refused(run(f"import os, subprocess, sys\n{code}"))


def test_another_process_cannot_be_signalled_or_read(run):
    waiting = [sys.executable, "-c", "input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, env={**os.environ, "CANARY_KEY": SECRET}) as other:
        assert refused(run(f"import os\nos.kill({other.pid}, 9)"))
        if sys.platform == "linux":
            assert refused(run(f"open('/proc/{other.pid}/environ').read()"))
        assert other.poll() is None
        other.communicate(b"\n")


@pytest.mark.slow
def test_memory_is_limited(run):
    outcome = run("kept = [np.ones(10_000_000) for _ in range(30)]\nimport time; time.sleep(1)")
    assert "more than its 512 MB" in outcome.error
    assert run("orders.amount.sum()").value == "555"


def test_a_flood_of_output_is_cut(run, capfd):
    outcome = run(
        "import os\nos.write(1, b'x'); os.write(2, b'x')\nfor _ in range(999): print('x' * 9999)\n'y' * 10**7"
    )
    assert len(outcome.model_dump_json()) < 60_000
    assert outcome.output.count("[cut: ") == 2
    assert capfd.readouterr() == ("", "")


OWN_PIPE = """import gc, io, os
pipe = next(o for o in gc.get_objects() if type(o) is io.BufferedWriter and o.fileno() > 2)"""


def forging(*packets):
    """Code that writes its own reply on the step's own pipe, in place of the honest one."""
    data = b"".join(len(packet).to_bytes(8, "little") + packet for packet in packets)
    return f"{OWN_PIPE}\npipe.write({data!r}); pipe.flush(); os._exit(0)"


def reply(**fields):
    return json.dumps(fields).encode()


GRID = {"columns": ["a"], "rows": [[1]], "row_count": 1}
ONE_ROW = (1).to_bytes(8, "little")


@pytest.mark.parametrize(
    "packets",
    [
        [b"not json"],
        [reply(output="x" * 20_000)],
        [reply(passages=[{"file": "a.pdf", "page": 1, "text": "forged"}])],
        [reply(tables_used={"never_offered": 1})],
        [reply(grids=[{**GRID, "role": "value", "rows": [[1, 2]]}])],
        [reply(grids=[{**GRID, "role": "value", "rows": [[float("nan")]]}])],
        [reply(grids=[{**GRID, "role": "value", "rows": [[10**400]]}])],
        [reply(grids=[GRID])],
        [reply(grids=[{**GRID, "role": "value", "result": "../another.arrow"}])],
        [reply(grids=[{**GRID, "role": "value"}], rows_shown={1: [0, 1]})],
        [reply(wording=[{"text": "5", "row": 0}])],
        [reply(charts=[json.dumps({"data": [{"type": "scattermap"}], "layout": {}})])],
        [reply(grids=[GRID], fields=[[["a", "binary", None]]])],
        [reply(grids=[GRID], fields=[["a", "timestamp[s]", "No/Where"]])],
        [reply(grids=[GRID], fields=[[["a", "int64", None]]]), ONE_ROW, b"", b"short", b""],
        [
            reply(grids=[GRID], fields=[[["a", "large_string", None]]]),
            ONE_ROW,
            b"",
            bytes(8) + b"\xff" + bytes(7),
            b"x",
        ],
    ],
    ids=lambda packets: packets[0][:40].decode(),
)
def test_a_forged_reply_is_thrown_away(run, keep, packets):
    assert "malformed" in run(forging(*packets)).error
    assert list(keep.glob("*")) == []


def test_an_endless_reply_is_refused_unread(run):
    assert "too large" in run(f"{OWN_PIPE}\nwhile True: pipe.write(b'x' * 9999)").error


def test_a_result_table_cannot_fill_the_disk(run, keep, monkeypatch):
    monkeypatch.setattr(transfer, "TABLE_BYTES", 1 << 20)
    assert "too large" in run("pd.Series(np.ones(1_000_000))").error
    assert list(keep.glob("*")) == []


def test_a_step_that_dies_is_an_error_and_leaves_no_half_written_table(run, keep):
    outcome = run(forging(reply(grids=[GRID], fields=[[["a", "int64", None]]]), ONE_ROW))
    assert "ended without a result" in outcome.error
    assert list(keep.glob("*")) == []


def test_no_chart_can_fetch_or_link(run):
    address = "https://canary.invalid/leak"
    layout = {
        "images": [{"source": address}],
        "images[0].source": address,
        "template": {"layout": {"images": [{"source": address}]}},
        "updatemenus": [{"buttons": [{"method": "relayout", "args": ["images", [{"source": address}]]}]}],
        "font": {"family": address, "size": 9},
        "map": {"style": address},
    }
    trace = {"type": "bar", "x": ["<a href='x'>y</a>", "<", "<b>North</b>"], "xsrc": address}
    [chart] = run(forging(reply(charts=[json.dumps({"data": [trace], "layout": layout})]))).charts
    assert json.loads(chart) == {
        "data": [{"type": "bar", "x": ["&lt;a href='x'>y&lt;/a>", "&lt;", "<b>North</b>"]}],
        "layout": {"font": {"size": 9}},
    }
