import json
import subprocess
import sys
from pathlib import Path

import pytest

from agent.core.errors import UserError
from agent.exports import export, load_saved, saved


def test_a_saved_conversation_comes_back_whole(content):
    data = export(content, ".json")
    assert json.loads(data)["format"] == 2
    assert load_saved(data) == content.saved


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_still_opens_after_a_windows_editor_saved_it(content, encoding):
    assert load_saved(export(content, ".json").decode().encode(encoding)) == content.saved


def test_a_single_answer_carries_the_steps_that_it_builds_on(single_answer):
    runs = load_saved(export(single_answer, ".json")).runs
    assert [[step.number for step in run.steps] for run in runs] == [[2], [5]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not JSON"),
        (b'{"format": 1, "title": "Sal', "not JSON"),
        (b"PK\x03\x04\xff\xfe", "not JSON"),
        pytest.param(b"[" * 100_000, "not JSON", id="deep"),
        (b"[1, 2]", "no format version"),
        (b'{"nbformat": 4}', "no format version"),
        (b'{"format": 3, "something": "new"}', "newer Footnote"),
        (b'{"format": 1}', "damaged at title"),
        (b'{"format": 1, "title": "\\ud800"}', "damaged"),
    ],
)
def test_other_files_are_refused_with_the_cause(data, cause):
    with pytest.raises(UserError, match=cause):
        load_saved(data)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda run: run["steps"][0].update(number=2), "step 2 is numbered wrongly"),
        (lambda run: run["steps"][1]["grids"][0]["rows"][0].pop(), "table in step 2"),
        (lambda run: run["figures"][0]["cell"].update(row=-1), "cell that step 2 does not have"),
        (lambda run: run["figures"][0]["cell"].update(grid=3), "cell that step 2 does not have"),
    ],
)
def test_a_conversation_that_contradicts_itself_is_refused(content, damage, cause):
    fields = json.loads(export(content, ".json"))
    damage(fields["runs"][0])
    with pytest.raises(UserError, match=cause):
        load_saved(json.dumps(fields).encode())


def test_a_file_full_of_faults_is_refused_at_the_first(content):
    fields = json.loads(export(content, ".json"))
    fields["runs"][0]["steps"][0]["warnings"] = [0] * 1000
    with pytest.raises(UserError, match=r"runs\.0\.steps\.0\.warnings\.0") as refusal:
        load_saved(json.dumps(fields).encode())
    assert refusal.value.__cause__.error_count() == 1


def test_an_oversized_file_is_refused_unread():
    with pytest.raises(UserError, match="100 MB at most"):
        load_saved(bytes(100 * 2**20 + 1))


def test_nothing_is_written_that_could_not_be_read_again(content, monkeypatch):
    monkeypatch.setattr(saved, "MAX_MB", 0)
    with pytest.raises(UserError, match="one answer at a time"):
        export(content, ".json")


def test_importing_the_package_loads_no_heavy_library():
    check = "import sys, agent.exports; assert not {'pandas', 'pyarrow', 'plotly', 'jinja2'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=Path(__file__).parents[2]).returncode == 0
