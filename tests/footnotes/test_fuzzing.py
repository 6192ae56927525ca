"""Whatever the answer, the results, the code or the page hold, tracing gives figures and never a traceback."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.display.markup import describe, render_answer
from agent.core.records import Grid, Step
from agent.footnotes import Evidence, follow, trace
from tests.support.marked_answers import reading, result

NAMES = ["North", "South", "revenue", "Total", "top_region", "2024", "2024-05", "0.1", "Store 7", "a · b", "%", "", "_"]
NUMBERS = ["0", "1", "7", "12.5", "1,200", "1.200,5", "2023", "5/17", "9e999", "1e-320", "٣", "²", "９", "9" * 400]
PIECES = [
    *NAMES,
    *NUMBERS,
    *" ,.:;()$€%KM-−+*_`|#>\\\"“”'×\n\r\t\0\ufdd0İß",
    *[
        "  ",
        ". ",
        "\n\n",
        "\n- ",
        "\n1. ",
        "\n|--|--|\n",
        "**",
        "```",
        " million",
        " and ",
        " over ",
        " about ",
        " vs ",
    ],
    *[
        " respectively",
        " the latter ",
        " between ",
        " is ",
        " for ",
        " grew ",
        "'s ",
        " of ",
        " two ",
        "\n2024  2023\n",
    ],
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
CELL = st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from([0, 7, 12.5, 1200, *NAMES, *NUMBERS])
CODE = st.recursive(
    st.sampled_from(["df", "x", "7", "12.5", "1200", "1e999", "0", "'1,200'", "[]", "9" * 400, "1j"]),
    lambda part: st.builds(
        str.format,
        st.sampled_from(["({} / {})", "({} ** {})", "(-{} * {})", "round({}, {})", "sum([{}, {}])", "x = {}\n{}"]),
        part,
        part,
    ),
    max_leaves=6,
)


@st.composite
def steps(draw):
    columns = draw(st.just(["label", "value"]) | st.lists(st.sampled_from(NAMES), max_size=4))
    rows = draw(st.lists(st.lists(CELL, min_size=len(columns), max_size=len(columns)), max_size=5))
    grid = Grid(columns=columns, rows=rows, row_count=len(rows), label_columns=draw(st.integers(0, len(columns))))
    used = draw(st.sampled_from([{}, {"sales": 7}, {"step_1": 2}]))
    outcome = {"code": draw(CODE), "grids": [grid], "printed": draw(TEXT), "tables_used": used}
    return Step(number=1, tool="run_query", input={}, title="", **outcome)


@pytest.mark.slow
@given(TEXT, steps(), steps(), TEXT, TEXT)
def test_any_answer_is_traced_rendered_and_followed(answer, old, new, page, question):
    read = reading(page, number=2, read_by="vision", second_reading=question)
    figures = trace(answer + page, Evidence([old, read], user_words=[question]))
    assert all(figure.text == (answer + page)[figure.start : figure.end] != "" for figure in figures)
    assert all(one.end <= other.start for one, other in pairwise(figures))
    assert all(figure.source if figure.traced else figure.problem for figure in figures)
    assert all(map(describe, figures))
    assert render_answer(answer + page, figures).count("data-figure") == len(figures)
    for figure in figures:
        change = follow(figure, *((read, read) if figure.page else (old, new)))
        assert (change.new is None) == bool(change.problem)


@given(st.text(max_size=200))
def test_with_no_evidence_nothing_is_traced(answer):
    assert not any(figure.traced for figure in trace(answer, Evidence()))


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece",
    [
        "1",
        "1,",
        "1.",
        "7 ",
        "*",
        "`",
        "_",
        "> ",
        "- ",
        "|7",
        "(",
        " ",
        "a",
        "A1-",
        "North 7, ",
        '"',
        "1) ",
        "5/7 ",
        "\n",
    ],
)
def test_a_long_run_of_one_thing_does_not_hang(piece):
    text = piece * (40_000 // len(piece))
    evidence = Evidence([result(["region", "revenue"], ["North", 7], printed=text[:20_000]), reading(text, number=2)])
    figures = trace(f"{text}\n\n```\n```\nIt is 98,765.", evidence)
    assert "98,765" in render_answer(f"{text}\n\n```\n```\nIt is 98,765.", figures)
