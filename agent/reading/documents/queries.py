"""Turns what a person typed into a full-text query."""

import re
from itertools import pairwise

MAX_TERMS = 200

_STOP_WORDS = frozenset(
    """a about an and any are as at be been by can could did do does for from had has have how i if in into is it its
    me much of on or our please s so than that the their then there these this to us was we were what when where which
    who why will with would you your""".split()  # noqa: SIM905
)
_IDEOGRAPH = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")


def searchable(text: str) -> str:
    """Chinese and Japanese have no spaces, so each character counts as a word."""
    return _IDEOGRAPH.sub(r" \g<0> ", text.encode(errors="replace").decode())


def match_expression(query: str) -> str:
    words = re.findall(r"[^\W_]+", searchable(query).lower())[:MAX_TERMS]
    terms = [word for word in words if word not in _STOP_WORDS] or words
    pairs = [" ".join(pair) for pair in pairwise(terms)]
    return " OR ".join(f'"{term}"' for term in dict.fromkeys(terms + pairs))
