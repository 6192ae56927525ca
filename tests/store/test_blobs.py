import io
import os

import pytest

from agent.core.errors import NotFoundError, SetupError
from agent.core.records import File
from agent.store import digest, new_id
from tests.support.services import NO_ACCESS


def keep(store, content=b"a\n1\n"):
    file = File(id=new_id(), name="a.csv", kind="table", sha256=digest(io.BytesIO(content)), size=len(content))
    store.conversations.add_file(file, "ana", None)
    store.blobs.keep_original(io.BytesIO(content), file.sha256)
    return file


def original(store, file):
    return store.blobs.locate(file)[0]


def delete(store, file):
    store.delete_files([file])


def test_files_and_results_kept_by_one_process_are_read_by_another(store, other):
    content = bytes(range(256)) * 40_000
    assert original(other, keep(store, content)).read_bytes() == content
    (path := store.blobs.results_folder("run") / "table.arrow").parent.mkdir(parents=True)
    path.write_bytes(b"ARROW1")
    store.blobs.keep_result("run", path.name)
    assert other.blobs.result("run", 1, path.name).read_bytes() == b"ARROW1"


def test_bytes_are_erased_everywhere_when_the_last_file_that_has_them_goes(store, other):
    first, second = keep(store), keep(store)
    copy = original(other, first)
    other.blobs.derived(first.sha256).mkdir(parents=True)
    delete(store, first)
    other.follow_deletions()
    assert copy.exists()

    delete(store, second)
    other.follow_deletions()
    assert not other.blobs.derived(first.sha256).exists()
    with pytest.raises(NotFoundError):
        original(other, first)


@pytest.mark.services
def test_a_deletion_during_a_buckets_outage_stands_and_is_finished_afterwards(shared, open_store, monkeypatch):
    store = open_store()
    file = keep(store)
    with monkeypatch.context() as outage:
        outage.setenv("AWS_ACCESS_KEY_ID", NO_ACCESS)
        outage.setattr(store.blobs, "bucket", open_store().blobs.bucket)
        delete(store, file)
        store.follow_deletions()
    assert store.blobs.on_disk() == set() and store.blobs.in_bucket() == {file.sha256}
    store.follow_deletions()
    assert store.blobs.in_bucket() == set()


@pytest.mark.services
def test_a_damaged_copy_is_fetched_from_the_bucket_again(shared, open_store):
    store = open_store()
    original(store, file := keep(store)).write_bytes(b"a\n")
    assert original(store, file).read_bytes() == b"a\n1\n"


def test_nothing_of_the_users_own_is_swept_from_a_folder_that_they_chose(home, open_store):
    names = ["results/q3.xlsx", "results/2026/plot.png", f"results/{'a' * 32}/metrics.csv", "results/memo.draft"]
    names += ["originals/scan.pdf", "originals/old/1.99999999.draft", "derived/model/weights", "reserve"]
    names += [f"{kind}/{'b' * 64}" for kind in ("originals", "derived", "results")]
    for name in names:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("mine")
    for path in home.rglob("*"):
        os.utime(path, (0, 0))
    delete(store := open_store(), keep(store))
    store.tidy()
    assert [(home / name).read_text() for name in names] == ["mine"] * len(names)


def test_a_deletion_that_a_crash_cut_short_is_finished(store, monkeypatch):
    kept, orphan = keep(store), keep(store, b"orphan")
    with monkeypatch.context() as crash:
        crash.setattr(store, "release", lambda *_: None)
        delete(store, orphan)
    store.tidy()
    assert original(store, kept).exists()
    with pytest.raises(NotFoundError):
        original(store, orphan)


@pytest.mark.services
def test_another_database_never_sweeps_away_this_ones_files(shared, services, open_store, tmp_path):
    local, team = open_store(database_url=None, files_url=None), open_store()
    mine, ours = keep(local), keep(team, b"ours")
    open_store(database_url=services.new_database()).tidy()
    assert original(local, mine).exists()
    assert original(open_store(home=tmp_path / "elsewhere"), ours).read_bytes() == b"ours"


@pytest.mark.services
def test_a_bucket_that_refuses_is_named(shared, open_store, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", NO_ACCESS)
    with pytest.raises(SetupError, match="The bucket footnote was denied"):
        keep(open_store())
