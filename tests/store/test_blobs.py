import io

import pytest

from agent.errors import NotFoundError, SetupError
from agent.records import File
from agent.store import new_id
from tests.team.services import NO_ACCESS


def keep(store, content=b"a\n1\n", *, listed=True):
    sha256 = store.blobs.keep_original(io.BytesIO(content))
    file = File(id=new_id(), name="a.csv", kind="table", sha256=sha256, size=len(content))
    if listed:
        store.conversations.add_file(file, "ana", None)
    return file


def delete(store, file):
    store.conversations.delete_file(file.id)
    store.release([file])


@pytest.fixture
def hours_pass(monkeypatch):
    return lambda: monkeypatch.setattr("agent.store.blobs.GRACE_SECONDS", -60)


def test_files_and_results_kept_by_one_process_are_read_by_another(store, other):
    content = bytes(range(256)) * 40_000
    assert other.blobs.original(keep(store, content).sha256).read_bytes() == content
    (path := store.blobs.new_result("run")).parent.mkdir(parents=True)
    path.write_bytes(b"arrow")
    assert other.blobs.result("run", store.blobs.keep_result(path)).read_bytes() == b"arrow"


def test_bytes_are_erased_everywhere_when_the_last_file_that_has_them_goes(store, other):
    first, second = keep(store), keep(store)
    copy = other.blobs.original(first.sha256)
    other.blobs.derived(first.sha256).mkdir(parents=True)
    delete(store, first)
    other.follow_deletions()
    assert copy.exists()

    delete(store, second)
    other.follow_deletions()
    assert not other.blobs.derived(first.sha256).exists()
    with pytest.raises(NotFoundError):
        other.blobs.original(first.sha256)


def test_a_file_that_is_still_being_read_is_not_swept_away(store):
    path = store.blobs.original(keep(store, listed=False).sha256)
    delete(store, keep(store, b"another"))
    store.follow_deletions()
    store.tidy()
    assert path.exists()


def test_what_a_crash_left_unlisted_is_swept_away_in_time(store, hours_pass):
    kept, orphan = keep(store), keep(store, b"orphan", listed=False)
    hours_pass()
    store.tidy()
    assert store.blobs.original(kept.sha256).exists()
    with pytest.raises(NotFoundError):
        store.blobs.original(orphan.sha256)


@pytest.mark.services
def test_another_database_never_sweeps_away_this_ones_files(shared, services, open_store, hours_pass, tmp_path):
    local, team = open_store(database_url=None, files_url=None), open_store()
    mine, ours = keep(local), keep(team, b"ours")
    hours_pass()
    open_store(database_url=services.new_database()).tidy()
    assert local.blobs.original(mine.sha256).exists()
    assert open_store(home=tmp_path / "elsewhere").blobs.original(ours.sha256).read_bytes() == b"ours"


@pytest.mark.services
def test_a_bucket_that_refuses_is_named(shared, open_store, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", NO_ACCESS)
    with pytest.raises(SetupError, match=r"Access to s3://footnote/files/.* was denied"):
        keep(open_store())
