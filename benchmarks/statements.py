"""A ruled bank statement, from its bytes to one table, beside pdfplumber's rows of text."""

import random
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count
from pathlib import Path

import pdfplumber
import pymupdf

from agent.reading.documents import Document
from benchmarks.timing import Measurement, wall_and_cpu

PAGES, ROWS = 60, 40
HEADER = ["Date", "Description", "Reference", "Paid out", "Paid in", "Balance"]
EDGES = [40, 105, 290, 360, 425, 490, 560]  # of the columns, in points
TOP, PITCH = 90, 17
PAYEES = ["Alder Cafe", "Birch Hotels Ltd", "Cedar School fees", "Dune Diner", "Elm Street Garage", "Fir & Sons"]


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        path, editions = Path(folder, "statement.pdf"), count()
        path.write_bytes(statement(PAGES))

        def ours() -> None:
            document = Document(path, path.name, Path(folder, str(next(editions))))
            document.index()
            [found] = document.tables(range(1, PAGES + 1))
            assert (found.table.row_count, [each.ties for each in found.table.tie_outs]) == (PAGES * ROWS, [True])

        def theirs() -> None:
            with pdfplumber.open(path) as pdf:
                assert sum(len((page.extract_table() or [])[1:]) for page in pdf.pages) == PAGES * ROWS

        wall, cpu = wall_and_cpu(ours, theirs)
    yield Measurement(f"A ruled {PAGES}-page statement to one table", wall[0], wall[1], "pdfplumber", "half the time")
    yield Measurement("The same, in processor time", cpu[0], cpu[1], "pdfplumber")


def statement(pages: int) -> bytes:
    draw, document, cents = random.Random(1), pymupdf.open(), 5_000_000
    for number in range(pages):
        rows = [HEADER]
        for n in range(number * ROWS, (number + 1) * ROWS):
            cents += (amount := draw.choice([-1, -1, 2]) * draw.randrange(100, 90_000))
            paid = [f"{abs(amount) / 100:,.2f}", ""][:: 1 if amount < 0 else -1]
            day = date(2026, 1, 1) + timedelta(n // 8)
            rows.append([f"{day:%d/%m/%Y}", draw.choice(PAYEES), f"TX{n:06}", *paid, f"{cents / 100:,.2f}"])
        shape = document.new_page().new_shape()
        shape.insert_text((EDGES[0], 50), f"Northbank current account 12345678, page {number + 1} of {pages}")
        for place, row in enumerate(rows):
            for column, text in enumerate(row):
                flush_right = EDGES[column + 1] - 4 - pymupdf.get_text_length(text, fontsize=9)
                left = flush_right if column > 2 else EDGES[column] + 4
                shape.insert_text((left, TOP + place * PITCH + 12), text, fontsize=9)
        for place in range(len(rows) + 1):
            shape.draw_line((EDGES[0], TOP + place * PITCH), (EDGES[-1], TOP + place * PITCH))
        for edge in EDGES:
            shape.draw_line((edge, TOP), (edge, TOP + len(rows) * PITCH))
        shape.finish(width=0.5, closePath=False)
        shape.commit()
    return document.tobytes(deflate=True)
