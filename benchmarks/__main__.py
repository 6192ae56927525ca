"""Runs the benchmarks that are named, or all of them, and prints a Markdown table for each."""

import sys
from importlib import import_module

from benchmarks.timing import Measurement

AREAS = [
    "questions",
    "pages",
    "features",
    "tables",
    "sandbox",
    "footnotes",
    "workings",
    "documents",
    "batches",
    "databases",
    "team",
]


def row(measured: Measurement) -> str:
    theirs = ratio = ""
    if measured.theirs:
        theirs = f"{amount(measured.theirs, measured.unit)} ({measured.rival})"
        ratio = f"{measured.ours / measured.theirs:.3g}"
    return f"| {measured.what} | {amount(measured.ours, measured.unit)} | {theirs} | {ratio} | {measured.goal} |"


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


for area in sys.argv[1:] or AREAS:
    print(f"\n### {area.capitalize()}\n\n| What | Footnote | Beside | Ratio | Goal |\n|---|--:|---|--:|---|")
    for measured in import_module(f"benchmarks.{area}").measure():
        print(row(measured), flush=True)
