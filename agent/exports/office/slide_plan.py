"""Decides what goes on each slide, where, and at which size, so that nothing overflows. Sizes are in points."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from agent.exports.charts.plots import Plot, native_plot
from agent.exports.document import (
    Block,
    Cells,
    Chart,
    Document,
    Finding,
    Line,
    Note,
    Paragraph,
    Span,
    Table,
    notes_in,
    plain,
    remarks_on,
)
from agent.exports.house import CELL_PADDING, column_widths, line_count
from agent.exports.notes import listed
from agent.exports.office.slide_master import BOTTOM, HEADLINE, HEADLINE_SIZE, LEFT, TOP, WIDTH, Box

LEADING = 1.2
FOOT_SIZE, FOOT_LINES, FOOT_WIDTH = 9, 4, WIDTH - 44
ROOM = BOTTOM - FOOT_LINES * FOOT_SIZE * LEADING - 8 - TOP  # the content's height
GAP, CAPTION, INDENT, SIDE = 28, 24, 18, 250
ROW_PADDING = 7
TEXT_SIZES, TABLE_SIZES = (24, 18, 16), (16, 14, 12, 11)
LONGEST_HEADLINE = 130
SENTENCE_END = re.compile(r"[.:]\s*$|(?<!\b[A-Z])(?<!\b(?:vs|St|Mr|Ms|Dr|No))(?<!\.[a-z])\.\s+(?=[^\sa-z])|[.:]?\n")
MOST_BARS = 26  # down one slide


@dataclass(frozen=True)
class Visual:
    """One slide's worth of a table or a chart."""

    caption: Line
    remark: str
    body: Cells | Plot | Chart  # a Chart goes in as a picture


@dataclass(frozen=True)
class Slide:
    kicker: Line
    headline: Line
    text: Sequence[Paragraph] = ()
    text_box: Box = (LEFT, TOP, WIDTH, ROOM)
    text_size: float = TEXT_SIZES[0]
    visual: Visual | None = None
    visual_box: Box = (LEFT, TOP, WIDTH, ROOM)

    @property
    def notes(self) -> list[Note]:
        lines = [self.kicker, self.headline, self.visual.caption if self.visual else ()]
        table = [self.visual.body] if self.visual and isinstance(self.visual.body, Cells) else []
        found = notes_in([*map(Paragraph, lines), *self.text, *table])
        return sorted({note.number: note for note in found}.values(), key=lambda note: note.number)

    @property
    def foot(self) -> str:
        """The footnotes in full if they fit, and else only their files. The speaker's notes always have them all."""
        remark = [self.visual.remark] if self.visual and self.visual.remark else []
        whole = [*(f"[{note.number}] {note.text}" for note in self.notes), *remark]
        places = defaultdict(list)
        for note in self.notes:
            places[note.alarm or note.place or "calculated"].append(note.number)
        brief = [*(f"[{_ranges(numbers)}] {place}." for place, numbers in places.items()), "Workings are in the notes."]
        last = f"From {listed(places)[:300]}. Workings are in the notes."
        choices = [
            "\n".join(whole),
            "  ".join(whole),
            "  ".join([*brief, *(each for each in remark if not each.startswith("Source"))]),
            last,
        ]
        return next((each for each in choices if line_count(each, FOOT_SIZE, FOOT_WIDTH) <= FOOT_LINES), last)


def slides_of(document: Document) -> Iterator[Slide]:
    if document.summary.blocks:
        yield from _laid_out([], [Span("Summary")], document.summary.blocks, [])
    for finding in document.findings:
        kicker, headline, blocks = _headline(finding)
        caveats = [Paragraph([Span(each, is_bold=True)]) for each in finding.caveats]
        visuals = [visual for each in finding.exhibits if not _follows(each, finding) for visual in _visuals(each)]
        remarks = [Paragraph([Span(f"Note: {each}", is_italic=True)]) for each in finding.remarks]
        yield from _laid_out(kicker, headline, [*caveats, *blocks, *remarks], visuals)
    for finding in document.findings:
        topic = plain(finding.heading.line)
        for visual in (visual for each in finding.exhibits if _follows(each, finding) for visual in _visuals(each)):
            kicker = [Span("Appendix" if plain(visual.caption).startswith(topic) else f"Appendix: {topic}")]
            yield Slide(kicker, visual.caption, visual=replace(visual, caption=[]))


def _follows(exhibit: Table | Chart, finding: Finding) -> bool:
    """Whether it goes in the appendix, as any table does that is not the finding's first exhibit."""
    return isinstance(exhibit, Table) and exhibit is not finding.exhibits[0]


def fitting_size(line: Line, box: Box, largest: int) -> int:
    """The largest size at which the line fits the box in bold."""
    text = plain(line, numbered=True)
    fits = (size for size in range(largest, 8, -2) if line_count(text, size, box[2] / 1.06) * size * LEADING <= box[3])
    return next(fits, 8)


def table_layout(cells: Cells, width: float, height: float) -> tuple[float, list[float], list[float]] | None:
    """The largest size at which the table fits with no number broken, with its columns' widths and rows' heights."""
    for size in TABLE_SIZES:
        widths, heights = table_sizes(cells, size, width)
        numbers = ((plain(row[at], numbered=True), widths[at]) for row in cells.rows for at in cells.numeric)
        if sum(heights) <= height and all(line_count(t, size, w - 2 * CELL_PADDING) == 1 for t, w in numbers):
            spare = min((height - sum(heights)) / len(heights), size)  # A short table gets more air.
            return size, widths, [each + spare for each in heights]
    return None


def squeezed(cells: Cells, width: float, height: float) -> tuple[float, list[float], list[float]]:
    """For a table that fits at none of the usual sizes: one with a very long row, or very many columns."""
    layouts = [(size, *table_sizes(cells, size, width)) for size in range(TABLE_SIZES[-1] - 1, 4, -1)]
    return next((each for each in layouts if sum(each[2]) <= height), layouts[-1])


def table_sizes(cells: Cells, size: float, width: float) -> tuple[list[float], list[float]]:
    widths = column_widths(cells, size, width, min(width, 288 * len(cells.header)))
    lines = [
        max(
            line_count(plain(cell, numbered=True), size, room - 2 * CELL_PADDING)
            for cell, room in zip(row, widths, strict=True)
        )
        for row in (cells.header, *cells.rows)
    ]
    return widths, [count * size * LEADING + ROW_PADDING for count in lines]


def _headline(finding: Finding) -> tuple[Line, Line, Sequence[Block]]:
    """The kicker, the headline and the rest. An answer leads with its finding, so that is the headline if it fits."""
    first, rest = next(iter(finding.body.blocks), None), finding.body.blocks[1:]
    if not finding.is_headline and isinstance(first, Paragraph) and first.kind in ("text", "heading"):
        sentence, more = _first_sentence(first.spans)
        is_all = not (rest or plain(more).strip() or finding.exhibits)  # which would leave the slide empty
        if (
            not is_all
            and len(plain(sentence)) <= LONGEST_HEADLINE
            and fitting_size(sentence, HEADLINE, HEADLINE_SIZE) >= 20
        ):
            remainder = [replace(first, spans=more)] if plain(more).strip() else []
            return finding.heading.line, sentence, [*remainder, *rest]
    return [], finding.heading.line, finding.body.blocks


def _first_sentence(spans: Line) -> tuple[Line, Line]:
    text = "".join(span.text for span in spans)
    found = SENTENCE_END.search(text)
    start, end = found.span() if found else (len(text), len(text))
    return _slice(spans, 0, start), _slice(spans, end, len(text))


def _slice(spans: Line, start: int, end: int) -> Line:
    """The characters between those places. A figure's note stays with its end."""
    kept, done = [], 0
    for span in spans:
        first, done = done, done + len(span.text)
        if text := span.text[max(start - first, 0) : max(end - first, 0)]:
            kept.append(replace(span, text=text, note=span.note if done <= end else None))
    return kept


def _laid_out(kicker: Line, headline: Line, blocks: Sequence[Block], visuals: list[Visual]) -> Iterator[Slide]:
    text = [block for block in blocks if isinstance(block, Paragraph)]
    tables = [Visual([], "", page) for block in blocks if isinstance(block, Cells) for page in _pages(block)]
    visuals, slide = [*tables, *visuals], Slide(kicker, headline)
    topic = [Span(plain(kicker or headline))]
    if visuals and (together := _together(slide, text, visuals[0])):
        yield together
        visuals = visuals[1:]
    else:
        shares = zip(TEXT_SIZES, (0.4, 1, 1), strict=True)  # Only a few lines are set large.
        size = next((size for size, share in shares if _height(text, size, WIDTH) <= ROOM * share), TEXT_SIZES[-1])
        for place, page in enumerate(_text_pages(text, size)):
            yield replace(Slide([], [*topic, Span(" (continued)")]) if place else slide, text=page, text_size=size)
    for visual in visuals:
        is_named = visual.caption and plain(visual.caption) != plain(topic)
        yield Slide(topic if is_named else [], visual.caption or topic, visual=replace(visual, caption=[]))


def _together(slide: Slide, text: Sequence[Paragraph], visual: Visual) -> Slide | None:
    """The text above the table or chart if it is short, else beside it; or None if they do not both fit."""
    if plain(visual.caption) in (plain(slide.kicker), plain(slide.headline)) and not any(
        s.note for s in visual.caption
    ):
        visual = replace(visual, caption=[])
    used = _height(text, 16, WIDTH) + 10 if text else 0
    above = ((LEFT, TOP, WIDTH, used), 16, (LEFT, TOP + used, WIDTH, ROOM - used))
    beside = [((LEFT, TOP, SIDE, ROOM), size, (LEFT + SIDE + GAP, TOP, WIDTH - SIDE - GAP, ROOM)) for size in (16, 14)]
    is_short = isinstance(visual.body, Cells) and len(visual.body.rows) < 6
    for text_box, size, box in [above, *beside] if used < 60 or is_short else [*beside, above]:
        if _height(text, size, text_box[2]) <= text_box[3] and _fits(visual, box):
            return replace(slide, text=text, text_box=text_box, text_size=size, visual=visual, visual_box=box)
    return None


def _fits(visual: Visual, box: Box) -> bool:
    width, height = box[2], box[3] - CAPTION * bool(visual.caption)
    if isinstance(visual.body, Cells):
        return table_layout(visual.body, width, height) is not None
    bars = len(visual.body.keys) if isinstance(visual.body, Plot) and visual.body.is_sideways else 0
    return height >= min(max(230, 45 + 12 * bars), ROOM - CAPTION)


def _visuals(exhibit: Table | Chart) -> Iterator[Visual]:
    pages: Sequence[Cells | Plot | Chart]
    if isinstance(exhibit, Table):
        pages = [page for band in exhibit.bands for page in _pages(band)]
    else:
        pages = list(_plot_pages(plot)) if (plot := native_plot(exhibit.figure)) else [exhibit]
    for place, page in enumerate(pages, 1):
        count = [Span(f" ({place} of {len(pages)})")] if pages[1:] else []
        yield Visual([*exhibit.title.line, *count], remarks_on(exhibit), page)


def _pages(cells: Cells) -> Iterator[Cells]:
    """The table's rows, evenly over as few slides as will hold them."""
    header, *heights = table_sizes(cells, TABLE_SIZES[-1], WIDTH)[1]
    count = 1
    while count < len(heights) and any(header + sum(heights[part]) > ROOM for part in _shares(len(heights), count)):
        count += 1
    for part in _shares(len(heights), count):
        yield replace(cells, rows=cells.rows[part], totals={row - part.start for row in cells.totals})


def _plot_pages(plot: Plot) -> Iterator[Plot]:
    """A tall chart goes on to further slides, with the same scale on each."""
    count = -(-len(plot.keys) // MOST_BARS) if plot.is_sideways else 1
    if count > 1 and plot.stacking != "percent":
        rows = [[value or 0 for value in row] for row in zip(*(each.values for each in plot.series), strict=True)]
        sums = [sum(v for v in row if v * sign > 0) for row in rows for sign in (1, -1)] if plot.stacking else []
        values = [0, *sums, *(value for row in rows for value in row)]
        plot = replace(plot, up=replace(plot.up, ends=_round_ends(min(values), max(values))))
    for part in _shares(len(plot.keys), count) if count > 1 else [slice(None)]:
        series = [replace(each, values=each.values[part], colours=each.colours[part]) for each in plot.series]
        yield replace(plot, series=series, keys=plot.keys[part], categories=plot.categories[part])


def _round_ends(low: float, high: float) -> tuple[float, float]:
    span = high - low or 1
    step = 10 ** math.floor(math.log10(span / 2))
    return math.floor((low - span * 0.1 * (low < 0)) / step) * step, math.ceil((high + span * 0.1) / step) * step


def _shares(length: int, count: int) -> list[slice]:
    size = max(-(-length // count), 1)
    return [slice(start, start + size) for start in range(0, max(length, 1), size)]


def _text_pages(text: Sequence[Paragraph], size: float) -> Iterator[list[Paragraph]]:
    page: list[Paragraph] = []
    for paragraph in (piece for each in text for piece in _pieces(each, size)):
        if page and _height([*page, paragraph], size, WIDTH) > ROOM:
            yield page
            page = []
        page.append(paragraph)
    yield page


def _pieces(paragraph: Paragraph, size: float) -> Iterator[Paragraph]:
    """A paragraph that is longer than a slide, halved between words until each piece fits."""
    if _height([paragraph], size, WIDTH) <= ROOM:
        yield paragraph
        return
    text = "".join(span.text for span in paragraph.spans)
    middle = max(text.rfind(each, len(text) // 4, len(text) // 2) for each in (". ", "\n")) + 1
    middle = middle or text.rfind(" ", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
    yield from _pieces(replace(paragraph, spans=_slice(paragraph.spans, 0, middle)), size)
    yield from _pieces(Paragraph(_slice(paragraph.spans, middle, len(text))), size)


def indent_of(paragraph: Paragraph) -> float:
    return INDENT * (paragraph.depth + 1) * (1.4 if paragraph.number else 1) if paragraph.kind == "item" else 0


def _height(text: Sequence[Paragraph], size: float, width: float) -> float:
    lines = sum(line_count(plain(each.spans, numbered=True), size, width - indent_of(each)) for each in text)
    return size * (lines * LEADING + len(text) / 2)


def _ranges(numbers: Sequence[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
