import pytest

from agent.core.errors import UserError
from agent.core.records import Corrections, TableFix
from tests.support.chats import everything_in
from tests.support.documents import FEES, pdf

OLD, NEW = "name,code\nQuillfeather,1\n", "name,code\nAnn,7\nBo,8\n"


@pytest.mark.slow
def test_a_file_replaces_its_namesake_under_the_same_names_and_old_answers_are_marked(chat, home):
    files, old, other = chat.engine.files, chat.add("staff.csv", OLD), chat.add()
    files.correct(old.id, Corrections(tables={"": TableFix(types={"code": "text"})}))
    stale, spared = chat.ask("/pandas len(staff)"), chat.ask("/pandas len(sales)")
    new = chat.add("staff.csv", NEW)
    assert files.namesakes(files.of(chat.id)) == [(files.get(old.id), new)]
    files.replace(new.id)
    assert [file.name for file in files.of(chat.id)] == [old.name, other.name]
    assert chat.ask("/pandas staff.code[0] + df.code[1]").answer == "78"
    assert "staff.csv was replaced" in chat.engine.run(stale.id).label and chat.engine.run(spared.id) == spared
    assert b"Quillfeather" not in everything_in(home)


def test_the_offer_ends_when_both_are_kept_or_the_new_one_is_used(chat):
    files, _, second = chat.engine.files, chat.add("staff.csv", OLD), chat.add("staff.csv", NEW)
    files.keep_both(second.id)
    third = chat.add("staff.csv", NEW + "Cy,9\n")
    chat.ask("/pandas len(staff_3)")
    assert files.namesakes(files.of(chat.id)) == []
    with pytest.raises(UserError, match="a file of its own"):
        files.replace(third.id)


@pytest.mark.slow
def test_documents_with_one_stem_keep_their_names_and_their_tables_differ(chat):
    files = [chat.add(name, "| a | b |\n|-|-|\n| x | 1 |") for name in ("a.md", "a.markdown")]
    assert [(file.name, chat.engine.files.first_tables(file.id)[0]) for file in files] == [
        ("a.md", ["a_p1"]),
        ("a.markdown", ["a_markdown_p1"]),
    ]


def test_a_replaced_documents_pages_are_sources_no_longer(chat):
    chat.add("fees.pdf", pdf(FEES))
    found = chat.ask("/search audit")
    chat.engine.files.replace(chat.add("fees.pdf", pdf(FEES.replace("1,577", "1,677"))).id)
    assert chat.engine.run(found.id).steps[0].is_outdated and "1,677" in chat.ask("/search audit").answer
