from statistics import mean, median, stdev

import pytest

from agent import tools
from agent.core.errors import UserError
from agent.core.records import Call, File
from tests.support.chats import TOTAL
from tests.support.documents import pdf

AMOUNTS = [1200.5, 900.25, 310, 77.75]


def described(run):
    assert run.error is None
    return dict(run.steps[0].table.rows)


def use(chat, tool, **arguments):
    return tools.use(
        chat.engine.services.workspace(chat.engine.files.of(chat.id), []), Call(tool=tool, input=arguments)
    )


def test_pandas_keeps_prints_and_the_last_expression(chat):
    chat.add()
    run = chat.ask(f"/pandas print('Rows:', len(sales))\n{TOTAL}")
    assert (run.steps[0].printed.strip(), run.steps[0].value) == ("Rows: 4", str(sum(AMOUNTS)))
    assert run.answer == run.steps[0].output and run.steps[0].by_user


@pytest.mark.slow
def test_no_step_changes_a_table_for_the_next(chat):
    chat.add()
    assert chat.ask("/pandas df.loc[:, 'revenue'] = 0\nleftover = 1").error is None
    assert chat.ask(f"/pandas {TOTAL}").answer == "2488.5" and "leftover" in chat.ask("/pandas leftover").error


@pytest.mark.slow
def test_figures_from_pages_that_were_read_may_be_typed_and_a_tables_may_not(chat):
    chat.add()
    chat.add("receipts.pdf", pdf("Total RM17.22", "Total: 1,012.00", "Summe 31,80 EUR"))
    adding = "/pandas sum([17.22, 1012, 31.8])"
    assert chat.ask(adding).steps[0].warnings
    chat.ask("/read 1-3")
    assert chat.ask(adding).steps[0].warnings == []
    assert "use the loaded tables" in chat.ask(f"/pandas sum({AMOUNTS})").steps[0].warnings[0]


def test_describe_gives_a_number_columns_statistics(chat):
    chat.add()
    found = described(chat.ask("/describe Revenue"))
    expected = {"rows": 4, "blanks": 0, "sum": sum(AMOUNTS), "mean": mean(AMOUNTS), "50%": median(AMOUNTS)}
    assert {name: found[name] for name in expected} == expected and found["std"] == pytest.approx(stdev(AMOUNTS))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["North", "", "North"], {"blanks": 1, "distinct": 1, "rows with North": 2}),
        (["2026-03-01", "", "2026-01-31"], {"earliest": "2026-01-31", "latest": "2026-03-01"}),
        (["true", "", "false"], {"blanks": 1, "rows with True": 1}),
        (["", "", ""], {"blanks": 3, "distinct": 0}),
    ],
    ids=["text", "dates", "booleans", "blanks"],
)
def test_describe_suits_any_kind_of_column_under_any_name(chat, cells, expected):
    chat.add("values.csv", "\n".join(["row,it's {odd}", *(f"{n},{cell}" for n, cell in enumerate(cells))]))
    assert described(chat.ask("/describe it's {odd}")).items() >= expected.items()


def test_describe_says_which_table_it_took_when_several_have_the_column(chat):
    chat.add()
    chat.add("returns.csv", "revenue\n5\n")
    assert (
        chat.ask("/describe revenue")
        .answer.split("\n")[-1]
        .startswith("This is the column of sales. There is one of that name in returns")
    )


def test_load_gives_the_profile_of_the_file_that_was_named(chat):
    chat.add("Sales.tsv", "colour\tunits\nred\t1\n")
    chat.add()
    assert '"North"' in chat.ask("/load sales").answer and '"red"' in chat.ask("/load Sales").answer
    assert '"red"' in chat.ask("/load sales.TSV").answer
    assert "Choose from: 'sales.csv', 'Sales.tsv'" in chat.ask("/load sale.csv").error


@pytest.mark.parametrize(("a", "b", "quotient"), [(6790, 5, "1358.0"), (0.3, 0.1, "3.0"), ("-7.5", "2.5", "-3.0")])
def test_divide_takes_decimals(chat, a, b, quotient):
    assert use(chat, "divide", a=a, b=b).output == quotient


@pytest.mark.parametrize(("a", "b", "cause"), [(1, 0, "by zero"), (1e300, 1e-300, "too large"), ("nan", 1, "a: ")])
def test_divide_refuses_what_has_no_quotient(chat, a, b, cause):
    with pytest.raises(UserError, match=cause):
        use(chat, "divide", a=a, b=b)


@pytest.mark.parametrize(
    ("kinds", "extra"),
    [
        ([], set()),
        (["table"], {"describe_column", "load_dataset"}),
        (["image"], {"search_documents", "extract_text", "extract_fields", "label_rows"}),
        (["pdf"], {"search_documents", "extract_text", "read_pages", "extract_fields", "label_rows"}),
    ],
)
def test_only_the_tools_that_suit_the_files_are_offered(kinds, extra):
    files = [File(id="", name="", kind=kind, sha256="", size=0) for kind in kinds]
    assert {schema["function"]["name"] for schema in tools.offered(files)} == {"run_query", "divide"} | extra


def test_a_total_that_does_not_tie_is_warned_of_once(chat):
    chat.add("costs.csv", b"item,amount\nRent,100\nPower,250\nWater,30\nTotal,400\n")
    [step] = chat.ask("/pandas df['amount'].sum()").steps
    assert [step.output.count(warning) for warning in step.warnings] == [1]
