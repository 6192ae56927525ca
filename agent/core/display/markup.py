"""Renders an answer's Markdown as escaped HTML, with a mark on each figure."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape, unescape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from agent.core.display.wording import counted
from agent.core.notation.currencies import CURRENCY_SIGNS
from agent.core.notation.numbers import MINUS_SIGNS
from agent.core.records import Figure

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

State = Literal["given", "traced", "unchecked", "unsourced"]
ALARMS = {"unchecked": "not checked", "unsourced": "unsourced"}
ANSWER_CSS = Path(__file__).with_name("answer.css").read_text(encoding="utf-8")

# Holds each figure's place while the Markdown is parsed. It is a noncharacter, so no honest text needs it.
_SLOT = "\ufdd0"
# Slots would forge a mark, and direction overrides show digits in another order.
_UNSAFE = re.compile(f"[{_SLOT}\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = rf"[{re.escape(MINUS_SIGNS + CURRENCY_SIGNS)}+.,(]*[\d{_SLOT}]"
# "-5", and "- 5" or "> 5" with no word after it, have a sign. Anything else has a bullet or is a quotation.
_SIGNED_LINE = re.compile(rf">{_NUMBER}|[-+>] +{_NUMBER}[\W\d]*$")
_LIST_ITEM = re.compile(r"\s*(?:[-+*]|\d+[.)])\s")
_NUMBERS = re.compile(rf"[\d{_SLOT}]+")

# Signs that Markdown would swallow, joining two numbers or hiding a product: 2*3*4, 2**8, 5*x.
OPERATOR = re.compile(
    rf"(?<=[\d{_SLOT}])(?:[*`]+|\\)(?={_NUMBER})"
    rf"|(?<=[\d{_SLOT}%)])\*(?=[A-Za-z(]|{_NUMBER})"
    rf"|(?<=[A-Za-z])\*(?=[\d{_SLOT}])"
)

# LaTeX's wrapping, which neither shows nor changes a number, and the signs that it spells out.
MATH_MARKUP = r"\\[()\[\]]|\$\$|\\(?:text|math)[a-z]{0,2}\b|\\(?:left|right)\b|\\[,;!]|(?<=\d)\{(?=,\})|(?<=\{,)\}"
_MATH = re.compile(r"\\\(.+?\\\)|\\\[.+?\\\]|\$\$.+?\$\$|\$(?=[A-Za-z\\])[^$]*[\\^=][^$]*\$", re.DOTALL)
_MATH_SIGNS = {"times": "×", "cdot": "·", "div": "÷", "approx": "≈", "pm": "±", "le": "≤", "leq": "≤", "ge": "≥"}
_MATH_SIGNS |= {"geq": "≥", "alpha": "α", "beta": "β", "mu": "μ", "sigma": "σ", "chi": "χ", "%": "%", "$": "$"}


def render_answer(answer: str, figures: Sequence[Figure], *, href: str = "#", first: int = 1) -> str:
    """HTML to place inside an element of class `answer`, with marks numbered from `first`. A draft has no figures."""
    text, marks = _with_slots(_UNSAFE.sub("\ufffd", answer), figures, href, first)
    html = next(html for html in _renderings(text) if _numbers_shown(html) == _NUMBERS.findall(text))
    remaining = iter(marks)
    return re.sub(_SLOT, lambda _: next(remaining), html)


def tally(figures: Sequence[Figure]) -> str:
    """The line under an answer: "7 of 7 figures traced". The user's own numbers and settings do not count."""
    counts = []
    for kind, noun in (("number", "figure"), ("quotation", "quotation")):
        if traced := [figure.traced for figure in figures if figure.kind == kind and not figure.is_given]:
            counts.append(f"{sum(traced)} of {counted(len(traced), noun)}")
    return f"{' and '.join(counts)} traced" if counts else "No figures to trace"


def state(figure: Figure) -> State:
    if figure.traced:
        return "given" if figure.is_given else "traced"
    return "unchecked" if figure.is_unchecked else "unsourced"


def worst_state(figures: Sequence[Figure]) -> State:
    """The state that colours the tally."""
    return max(map(state, figures), key=get_args(State).index, default="given")


def describe(figure: Figure) -> str:
    """One line on where a figure came from, or what is wrong with it."""
    if figure.page is not None:
        place = f"{figure.file}, page {figure.page}"
    else:
        place = figure.file or (f"Step {figure.step}" if figure.step is not None else "")
    if figure.from_pixels:
        place += " (read from pixels)"
    detail = figure.source if figure.traced else figure.problem or "No source."
    return " ".join(": ".join(filter(None, [place, detail])).split())


@cache
def parser(*, tables: bool = True) -> "MarkdownIt":
    """The Markdown parser for answers. HTML, links, images, entities and strike-through stay as they were typed."""
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("zero", {"breaks": True, "maxNesting": 20})
    markdown.enable(["blockquote", "fence", "heading", "hr", "list", "backticks", "emphasis", "escape", "newline"])
    if tables:
        markdown.enable("table")
    markdown.block.ruler.before("blockquote", "as_typed", _line_as_typed)
    markdown.inline.ruler.before("escape", "operator", _operator)
    markdown.inline.ruler.before("escape", "math", _math)
    markdown.inline.ruler.before("escape", "line_break", _line_break)
    markdown.add_render_rule("list_item_open", _list_item)
    markdown.add_render_rule("fence", _code_block)
    return markdown


def _with_slots(answer: str, figures: Sequence[Figure], href: str, first: int) -> tuple[str, list[str]]:
    """The answer with a slot in each figure's place, and the HTML that will fill each slot."""
    pieces, marks, done = [], [], 0
    for number, figure in sorted(enumerate(figures, first), key=lambda pair: pair[1].start):
        if done <= figure.start < figure.end <= len(answer):  # a saved conversation may hold any offsets
            before, text = answer[done : figure.start], answer[figure.start : figure.end]
            pieces.append(before.removesuffix("\\") if text.startswith("$") else before)
            marks.append(mark(text.replace("\\%", "%").replace("{,}", ","), figure, number, href))
            done = figure.end
    return _SLOT.join([*pieces, answer[done:]]), marks


def mark(text: str, figure: Figure, number: int, href: str) -> str:
    sign = number if figure.traced else f"{ALARMS[state(figure)]} [{number}]"
    title = escape(_UNSAFE.sub("\ufffd", describe(figure)))
    return (
        f'<a class="figure {state(figure)}" href="{escape(href)}{number}" data-figure="{number}" title="{title}">'
        f"{escape(text)}<sup>{sign}</sup></a>"
    )


def _renderings(text: str) -> Iterator[str]:
    """The text as HTML in ever plainer ways, the last of which can change no number."""
    yield parser().render(text)
    yield parser(tables=False).render(text)  # a table drops the cells that its header has no room for
    yield "<p>" + escape(text).replace("\n", "<br>\n") + "</p>\n"


def _numbers_shown(html: str) -> list[str]:
    unstyled = re.sub(r"</?(?:em|strong|code)>", "", html)
    return _NUMBERS.findall(unescape(re.sub(r'<li value="(\d+)">|<[^>]*>', r" \1 ", unstyled)))


def _line_as_typed(state: "StateBlock", line: int, last: int, silent: bool) -> bool:
    """Keeps a sign that only looks like a marker ("> 5", or "- 5" outside a list), and text nested too deeply."""
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    too_deep = state.level >= state.md.options.maxNesting - 4
    if not too_deep and not (_SIGNED_LINE.match(text) and (text[0] == ">" or _stands_alone(state, line, last))):
        return False
    if not silent:
        state.push("paragraph_open", "p", 1).map = [line, line + 1]
        inline = state.push("inline", "", 0)
        inline.content, inline.map, inline.children = text, [line, line + 1], []
        state.push("paragraph_close", "p", -1)
        state.line = line + 1
    return True


def _stands_alone(state: "StateBlock", line: int, last: int) -> bool:
    following = state.skipEmptyLines(line + 1)
    has_sibling = following < last and _LIST_ITEM.match(state.src, state.bMarks[following])
    return state.level == 0 and not has_sibling


def _operator(state: "StateInline", silent: bool) -> bool:
    found = OPERATOR.match(state.src, state.pos)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _math(state: "StateInline", silent: bool) -> bool:
    """Shows LaTeX as plain text."""
    if not (found := _MATH.match(state.src, state.pos)):
        return False
    text = re.sub(r"\\d?frac\{((?:[^{}]|\{[^{}]*\})*)\}\{((?:[^{}]|\{[^{}]*\})*)\}", r"(\1) ÷ (\2)", found[0])
    text = re.sub(MATH_MARKUP, "", text.strip("$"))
    text = re.sub(r"\\([a-z]+|[%$])|[{}]", lambda sign: _MATH_SIGNS.get(sign[1], sign[1] or ""), text)
    state.pending += "" if silent else re.sub(r"\(([^\s()]+)\)(?= ÷)|(?<=÷ )\(([^\s()]+)\)", r"\1\2", text)
    state.pos = found.end()
    return True


def _line_break(state: "StateInline", silent: bool) -> bool:
    """Reads `<br>`, which is how a table's cell gets a second line."""
    if not (found := re.compile(r"<br ?/?>").match(state.src, state.pos)):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos = found.end()
    return True


def _list_item(renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    """Opens a list item with the number that was written, since a browser would number the items afresh."""
    return f'<li value="{tokens[at].info}">' if tokens[at].info else "<li>"


def _code_block(renderer: Any, tokens: Sequence["Token"], at: int, *_: Any) -> str:
    language = tokens[at].info.strip()
    caption = f"<small>{escape(language)}\n</small>" if language else ""
    return f"<pre>{caption}<code>{escape(tokens[at].content)}</code></pre>\n"
