"""Answers in the styles that models write, model-labelled: {+x} must be traced, {-x} or {?x} flagged, and no other."""

import tomllib
from pathlib import Path

import pytest

from tests.support.marked_answers import misses
from tests.support.processes import ROOT


def cases():
    for path in sorted(Path(__file__).with_name("answers").glob("*.toml")):
        book = tomllib.loads(path.read_text(encoding="utf-8"))
        for case in book["case"]:
            codes = [book["steps"].get(step, step) for step in case["steps"]]
            marks = [pytest.mark.slow] if any("import" in code for code in codes) else []
            yield pytest.param(ROOT / book["file"], codes, case, id=f"{path.stem}: {case['name']}", marks=marks)


@pytest.mark.parametrize(("file", "codes", "case"), list(cases()))
def test_right_figures_are_traced_and_wrong_ones_flagged(desk, file, codes, case):
    evidence = desk.evidence(file, codes, case.get("question", ""))
    assert [step.error for step in evidence.steps if step.error] == []
    assert misses(case["answer"], evidence) == []
