import base64
import gzip
import io
import tarfile
import time
import zipfile

import pillow_heif
import pytest
from PIL import Image

from agent.core.errors import NotFoundError, UnreadableError, UserError
from agent.core.records import Corrections, TableFix
from tests.support.chats import SALES, Chat, everything_in
from tests.support.documents import FEES, pdf, scan
from tests.support.mail import mail, saved, zipped


def names(chat):
    return [(file.name, *(table.name for table in file.tables)) for file in chat.engine.files.of(chat.id)]


@pytest.mark.slow
def test_each_member_joins_as_if_it_had_been_dropped(chat):
    members = {"pack/sales.csv": SALES, "pack/fees.pdf": pdf(FEES), "__MACOSX/pack/._fees.pdf": "x", ".DS_Store": "x"}
    archive = chat.add("pack.zip", zipped(members))
    assert names(chat) == [("sales.csv", "sales"), ("fees.pdf",)] and archive.notes == []
    assert chat.ask("/search payroll").steps[0].pages[0].file == "fees.pdf"
    assert chat.add("pack.zip", zipped(members)).members == archive.members


def test_names_that_clash_take_their_folders(chat):
    inner = zipped({"sales.csv": "a\n3\n"})
    chat.add("q1.zip", zipped({"q1/jan/sales.csv": "a\n1\n", "q1\\feb\\sales.csv": "a\n2\n", "q1/mar.zip": inner}))
    chat.add("costs.csv"), chat.add("q2.zip", zipped({"apr/costs.csv": "a\n4\n"}))
    assert [table for _, table in names(chat)] == ["jan_sales", "feb_sales", "mar_sales", "costs", "apr_costs"]


@pytest.mark.slow
def test_a_member_that_was_mended_in_its_archive_offers_to_replace_the_old_one(chat):
    [old], [new] = (chat.add("a.zip", zipped({"pack/sales.csv": rows})).members for rows in ("a\n1\n", "a\n2\n"))
    assert new.namesake == old.id


def test_no_path_in_an_archive_is_followed(chat, tmp_path):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        link, climber = tarfile.TarInfo("link.csv"), tarfile.TarInfo("../../up.csv")
        link.type, link.linkname, climber.size = tarfile.SYMTYPE, str(tmp_path / "own.csv"), len(SALES)
        (tmp_path / "own.csv").write_text(SALES)
        archive.addfile(link), archive.addfile(climber, io.BytesIO(SALES.encode()))
    chat.add("a.tar.gz", packed.getvalue()), chat.add("b.zip", zipped({f"{tmp_path}/root.csv": SALES}))
    assert names(chat) == [("up.csv", "up"), ("root.csv", "root")]
    assert [path.name for path in tmp_path.rglob("*.csv")] == ["own.csv"]


def test_a_gzipped_file_is_the_file_inside(chat):
    chat.add("sales.csv.gz", gzip.compress(SALES.encode()))
    assert names(chat) == [("sales.csv", "sales")]


def test_what_cannot_be_read_is_left_out_and_named(chat):
    archive = chat.add("pack.zip", zipped({"old.doc": "x", "empty.csv": "", "bad.zip": "x", "sales.csv": SALES}))
    [file] = chat.engine.files.of(chat.id)
    assert len(archive.notes) == 3 and "old.doc is not a kind" in archive.notes[0] and ".docx" in archive.notes[0]
    assert chat.engine.files.correct(file.id, Corrections(separator=",")).notes == archive.notes


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)} if depth > 1 else {"sales.csv": SALES})


def locked():
    data = bytearray(zipped({"sales.csv": SALES}))
    data[data.index(zipfile.stringCentralDir) + 8] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("many.zip", lambda: zipped({f"{n}.csv": "a\n1\n" for n in range(501)}), "limit of 500 files"),
        ("large.zip", lambda: zipped({"a.csv": SALES, "b.csv": "0" * 2**20}), "limit of 1 MB"),
        ("large.csv.gz", lambda: gzip.compress(b"0" * 2**21), "limit of 1 MB"),
        ("deep.zip", lambda: nested(5), "more than 4 deep"),
        ("locked.zip", locked, "locked with a password"),
        ("cut.zip", lambda: nested(1)[:40], "damaged"),
        ("cut.csv.gz", lambda: gzip.compress(SALES.encode())[:40], "damaged"),
        ("empty.zip", lambda: zipped({}), "holds no file"),
    ],
)
def test_an_archive_past_a_limit_or_unreadable_is_refused_and_nothing_is_kept(open_engine, home, name, make, reason):
    chat = Chat(open_engine(file_mb=1))
    with pytest.raises(UnreadableError, match=f"{name}.*{reason}"):
        chat.add(name, make())
    assert names(chat) == [] and not list(home.glob("originals/*"))


def test_an_uploads_id_brings_every_member_and_deleting_it_erases_them(chat, home):
    files = chat.engine.files
    archive = files.add(None, "pack.zip", io.BytesIO(zipped({"a.csv": "name\nQuill\n", "b.csv": "name\nQuill\n"})))
    assert files.unattached() == [archive]
    files.attach(chat.id, archive.id)
    assert names(chat) == [("a.csv", "a"), ("b.csv", "b")]
    files.delete(archive.id), chat.engine.delete(chat.id)
    assert b"Quill" not in everything_in(home)
    with pytest.raises(NotFoundError):
        files.get(archive.members[0].id)


def test_a_correction_applies_to_the_members_that_it_fits_and_must_fit_one(chat):
    def add(column):
        corrections = Corrections(tables={"*": TableFix(types={column: "text"})})
        return chat.engine.files.add(
            None, "a.zip", io.BytesIO(zipped({"a.csv": "a\n1\n", "b.csv": "b\n1\n"})), corrections
        )

    assert [file.tables[0].columns[0].type for file in add("b").members] == ["integer", "text"]
    with pytest.raises(UserError, match="no column"):
        add("c")


@pytest.mark.parametrize(
    ("name", "advice"), [("a.msg", ".eml"), ("a.numbers", ".xlsx"), ("a.7z", ".zip"), ("a", "CSV")]
)
def test_another_kind_of_file_is_refused_with_what_to_save_it_as(chat, name, advice):
    with pytest.raises(UnreadableError) as refusal:
        chat.add(name)
    assert advice in str(refusal.value)


@pytest.mark.slow
def test_a_mail_is_a_document_and_each_attachment_a_file_that_can_be_deleted_for_good(chat, home):
    forwarded = mail("The rebate is 2,731.20.", {"sales.csv": SALES.encode()})
    message = mail(attachments={"staff.csv": b"name\nQuillfeather\n", "first.eml": forwarded})
    chat.add("march.eml", message.as_bytes())
    assert names(chat) == [("march.eml",), ("staff.csv", "staff"), ("first.eml",), ("sales.csv", "sales")]
    body, staff, *_ = chat.engine.files.of(chat.id)
    assert "Attached: staff.csv, first.eml" in chat.engine.files.passage(body.id, 1).text
    assert chat.ask("/search 2731.2").steps[0].pages[0].file == "first.eml"
    chat.engine.files.delete(staff.id)
    assert base64.b64encode(b"name\nQuillfeather\n") not in everything_in(home)


def test_a_caller_can_cancel_while_one_page_is_still_being_read(chat, home, monkeypatch):
    def endless_page(document, _):
        while not document.stopped():
            time.sleep(0.01)

    def cancel_at_the_third(*report):
        reported.append(report)
        if len(reported) == 3:
            raise KeyboardInterrupt

    reported = []
    monkeypatch.setattr("agent.reading.library.REPEAT_SECONDS", 0)
    monkeypatch.setattr("agent.reading.documents.Document.ocr_text", endless_page)
    with pytest.raises(KeyboardInterrupt):
        chat.engine.files.add(chat.id, "scan.pdf", io.BytesIO(scan(FEES)), progress=cancel_at_the_third)
    assert reported == [(0, 1)] * 3 and not list(home.glob("originals/*"))


def test_a_mail_alone_prose_and_an_iphone_photo_are_plain_files(chat):
    photo = pillow_heif.from_pillow(Image.new("RGB", (64, 96), "white"))
    added = {"a.eml": mail().as_bytes(), "b.txt": "It rained, so we all left early.", "IMG_1.HEIC": saved(photo)}
    files = [chat.add(*each) for each in added.items()]
    assert [(file.kind, file.page_count, file.origin) for file in files] == [("pdf", 1, None)] * 2 + [
        ("image", 1, None)
    ]
    assert Image.open(io.BytesIO(chat.engine.files.picture(files[2].id, 1))).size == (64, 96)
