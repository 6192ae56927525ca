"""A full disk, a folder that cannot be written to, and stored files that have been damaged."""

import errno
import os
import shutil
import subprocess
from contextlib import closing, suppress

import pytest
from sqlalchemy import Pool, event

from agent.core.errors import SetupError
from agent.core.settings import Settings
from agent.engine import Engine
from tests.support.chats import BY_REGION, SALES, TOTAL, Chat, everything_in
from tests.support.scripted import call, say


@pytest.fixture
def small_disk(home):
    """The data folder as a real file system of 24 MB. Gives a function that fills it to the last byte."""

    def fill():
        with suppress(OSError), (home / "another program's").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    home.mkdir()
    if not shutil.which("mount") or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", home]):
        pytest.skip("Mounting a file system needs root on Linux")
    yield fill
    subprocess.call(["umount", "--lazy", home])


def test_a_disk_too_full_for_a_file_says_so_and_keeps_none_of_it(chat, home, monkeypatch):
    def fill_up(source, target, *_):
        target.write(source.read(5))
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(SetupError, match="is full"):
        patch.setattr(shutil, "copyfileobj", fill_up)
        chat.add()
    assert list(home.glob("originals/*")) == [] and chat.add().tables[0].row_count == 4


@pytest.mark.parametrize("large", ["step", "answer"])
def test_a_disk_that_fills_during_a_run_says_so_and_retry_finishes_it(chat, model, large):
    def cap(connection, *_):
        """SQLite then fails just as it does on a full disk."""
        size = connection.execute("PRAGMA page_count").fetchone()[0]
        connection.execute(f"PRAGMA max_page_count = {size + spare_pages}")

    finished = chat.ask("/divide 1 2")
    model.script(call("run_query", code="1 #" + "x" * 150_000) if large == "step" else say("x" * 300_000), say("Done."))
    spare_pages = 8
    event.listen(Pool, "checkout", cap)
    try:
        run = chat.ask()
        assert run.status == "failed" and "is full" in run.error and run.answer is None
        with pytest.raises(SetupError, match="is full"):
            chat.start("x" * 50_000)
        spare_pages = 2**20
        assert chat.engine.wait(chat.engine.retry(run.id)).answer == "Done."
    finally:
        event.remove(Pool, "checkout", cap)
    assert chat.engine.run(finished.id) == finished


@pytest.mark.slow
@pytest.mark.parametrize("restarted", [False, True])
def test_a_full_disk_lets_through_the_delete_that_frees_it(small_disk, model, home, restarted):
    engine = Engine.open(Settings())
    engine.services.store.tidy()
    chat, kept = Chat(engine), Chat(engine)
    chat.add(), kept.add("kept.csv", "a\n1\n")
    for _ in range(8):  # Each request repeats the history, so the database grows far past the reserve.
        model.script(say("Quillfeather"))
        chat.ask("why " * 12_000)
    engine.services.store.database.truncate_log()
    if restarted:
        engine.close()
        small_disk()
        engine = Engine.open(Settings())
    with closing(engine):
        small_disk()
        with pytest.raises(SetupError, match="is full"):
            Chat(engine).add("more.csv", "a\n" + "1\n" * 2**20)
        small_disk()
        engine.delete(chat.id)
        assert b"Quillfeather" not in everything_in(home) and len(engine.files.of(kept.id)) == 1


@pytest.mark.parametrize("shared", [False, True])
def test_a_folder_that_cannot_be_written_to_is_named_but_not_to_a_teams_users(open_engine, home, shared):
    chat = Chat(open_engine(oidc_issuer="https://login.example.com" if shared else None))
    (home / "originals").write_text("in the way")
    with pytest.raises(SetupError, match="cannot use") as refusal:
        chat.add()
    assert (str(home) in str(refusal.value)) != shared and chat.engine.files.of(chat.id) == []


@pytest.mark.parametrize("damaged", [SALES[:41].encode(), bytes(len(SALES))], ids=["cut", "zeroed"])
def test_a_damaged_original_is_never_read_and_adding_the_file_again_mends_it(chat, home, damaged):
    file = chat.add()
    (home / "originals" / file.sha256).write_bytes(damaged)
    os.utime(home / "originals" / file.sha256, (0, 0))
    shutil.rmtree(home / "derived")
    assert "sales.csv is missing or damaged. Add the file again" in chat.ask(f"/pandas {TOTAL}").error
    assert chat.ask("/pandas 1 + 1").answer == "2"
    assert chat.add() == file and chat.ask(f"/pandas {TOTAL}").answer == "2488.5"


def test_answers_from_a_copy_that_was_already_cut_are_out_of_date_once_it_is_mended(chat):
    file, cut = chat.add(), Chat(chat.engine).add(content=SALES[:41])
    chat.engine.services.store.conversations.update_file(file.but(tables=cut.tables))
    run = chat.ask("/load sales")
    assert chat.add().tables[0].row_count == 4 and chat.engine.run(run.id).is_outdated


@pytest.mark.slow
def test_emptied_caches_are_rebuilt(chat, home):
    chat.add(), chat.add_sample("statement.pdf"), chat.ask("/read statement.pdf 1")
    for path in home.glob("derived/**/*"):
        if path.is_file():
            path.write_bytes(b"")
    assert chat.ask("/pandas sales.revenue.sum(), round(statement_p1.Amount.sum(), 2)").answer == "(2488.5, 13942.81)"


def test_a_damaged_result_is_named_and_stops_no_other_step(chat, home):
    chat.add(), chat.ask(f"/pandas {BY_REGION}")
    next(home.glob("results/*/*.arrow")).write_bytes(b"")
    assert "result of step 1 is missing or damaged" in chat.ask("/pandas step_1").error
    assert chat.ask(f"/pandas {TOTAL}").answer == "2488.5"
