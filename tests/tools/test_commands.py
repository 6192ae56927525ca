import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import UserError
from agent.tools import TOOLS
from agent.tools.commands import COMMANDS, parse_command


@pytest.mark.parametrize(
    ("typed", "tool", "arguments"),
    [
        ("/pandas x = 1\nx  + 1", "run_query", {"code": "x = 1\nx  + 1"}),
        ('/Describe "Net sales"', "describe_column", {"column": "Net sales"}),
        ("/load", "load_dataset", {"file": ""}),
        ("/text scan 2.png", "extract_text", {"file": "scan 2.png"}),
        ("/text report.pdf 12", "extract_text", {"file": "report.pdf", "page": 12}),
        ("/search net income", "search_documents", {"query": "net income"}),
        ("/read Q1 2026.pdf 2-4, 9", "read_pages", {"file": "Q1 2026.pdf", "pages": [2, 3, 4, 9]}),
        ("/read 3", "read_pages", {"file": "", "pages": [3]}),
        ("/divide 6,790 by 5", "divide", {"a": 6790, "b": 5}),
        ("/divide -.5/2E3", "divide", {"a": -0.5, "b": 2000}),
    ],
)
def test_a_command_becomes_its_tools_call(typed, tool, arguments):
    call = parse_command(typed)
    assert (call.tool, call.input, call.author) == (tool, arguments, "user")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("/sum revenue", "There is no command /sum. The commands are /pandas CODE"),
        ("/pandas", "Write it as /pandas CODE"),
        ("/read report.pdf", "Write it as /read FILE PAGES"),
        ("/divide 1,5 2", "Write it as /divide A B"),
        ("/divide . -", "Write it as /divide A B"),
        pytest.param("/divide " + "1" * 40_000, "at most 1,000 characters", id="endless digits"),
    ],
)
def test_a_mistyped_command_says_how_to_write_it(typed, advice):
    with pytest.raises(UserError, match=advice):
        parse_command(typed)


@pytest.mark.slow
@given(st.sampled_from(list(COMMANDS)), st.text('0123456789 ,.-–/eby"\n٣'))
def test_any_command_gives_a_valid_call_or_advice(name, rest):
    try:
        call = parse_command(f"/{name} {rest}")
    except UserError as error:
        assert "Write it as" in str(error)
    else:
        TOOLS[call.tool].arguments.model_validate(call.input)


def test_every_tool_that_needs_no_model_has_a_command():
    assert {tool for tool, *_ in COMMANDS.values()} == {name for name, tool in TOOLS.items() if not tool.needs_model}


@pytest.mark.slow
def test_the_document_commands_need_no_model(chat):
    chat.add_sample("statement.pdf")
    assert chat.ask("/search dispute").steps[0].pages[0].page == 2
    assert "statement_p1" in chat.ask("/read statement.pdf 1").answer
    computed = chat.ask("/pandas statement_p1['Amount'].max() > 0")
    assert (computed.answer, computed.steps[0].pages[0].page) == ("True", 1)


@pytest.mark.slow
def test_text_reads_a_page_by_local_ocr_when_there_is_no_model(chat):
    chat.add_sample("statement.pdf")
    assert "45 days" in chat.ask("/text statement.pdf 2").answer


def test_a_mistyped_command_leaves_no_conversation_behind(engine):
    with pytest.raises(UserError):
        engine.ask_about([], "/sum", None)
    assert engine.history() == []
