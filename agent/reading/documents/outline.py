"""A PDF's outline: its bookmarks, or else the lines that are set larger than its text. Runs in a child process only."""

import re
from collections import Counter

import pymupdf

from agent.reading.documents.pdf import open_pdf

LEVELS = 3
LARGER = 1.12  # than the body text
LONGEST_TITLE = 100
MOST_REPEATS = 3  # of a line that is a heading, and not a page's header


def headings(path: str) -> list[tuple[int, str, int]]:
    """Each heading's level from 1, its words and its page."""
    with open_pdf(path) as document:
        marks = [(level, title, page) for level, title, page in document.get_toc() if page > 0 and level <= LEVELS]
        found = marks if len(marks) > 1 else _set_apart(document)
    return [(level, " ".join(title.split())[:LONGEST_TITLE], page) for level, title, page in found]


def _set_apart(document: pymupdf.Document) -> list[tuple[int, str, int]]:
    lines, sizes = list[tuple[float, str, int]](), Counter[float]()
    for number, page in enumerate(document.pages(), 1):
        for block in page.get_text("dict", flags=0)["blocks"]:
            spans = [span for line in block.get("lines", []) for span in line["spans"] if span["text"].strip()]
            for span in spans:
                sizes[round(span["size"])] += len(span["text"])
            if spans:  # A heading may open a block of text, and bold counts as a little larger.
                style = spans[0]["size"], spans[0]["font"]
                own = [span for span in spans if (span["size"], span["font"]) == style]
                is_bold = own == spans and spans[0]["flags"] & pymupdf.TEXT_FONT_BOLD
                lines.append((round(style[0]) * (LARGER if is_bold else 1), " ".join(s["text"] for s in own), number))
    body, repeats = max(sizes, key=sizes.__getitem__, default=0), Counter(text for _, text, _ in lines)
    titles = [
        (size, text, page)
        for size, text, page in lines
        if size >= body * LARGER
        and repeats[text] <= MOST_REPEATS
        and len(text) <= LONGEST_TITLE
        and re.search(r"[^\W\d]{3}", text)
    ]
    # A size that only a cover uses must not take a level from the sections.
    counts = Counter(size for size, _, _ in titles)
    levels = sorted((size for size in counts if counts[size] > 1), reverse=True)
    ranked = [(sum(other > size for other in levels) + 1, text, page) for size, text, page in titles]
    return [heading for heading in ranked if heading[0] <= LEVELS]
