"""Words reduced to keys, so that "Avg. orders" in an answer meets `avg_order` in a result."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from agent.core.notation.months import MONTH_NAMES, month_words
from agent.core.notation.totals import TOTAL_WORDS

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"[{_CJK}]|[^\W\d_{_CJK}]+(?:['’]t\b)?|\d+(?:[.,]\d+)*|[,;:%]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e|ly)$")
LONGEST_NAME = 6  # in words; a longer label is known by its opening


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SYNONYMS = {
    **dict.fromkeys(["avg", "average", "averages", "averaged", "averaging"], "mean"),
    **dict.fromkeys(["pct", "percent", "percentage", "percentages", "perc"], "%"),
    **dict.fromkeys(["minimum", "smallest", "lowest"], "min"),
    **dict.fromkeys(["maximum", "largest", "highest", "biggest"], "max"),
    **dict.fromkeys(["missing", "empty", "null", "nulls", "lack"], "blank"),
    **dict.fromkeys(["record", "records", "entry", "entries"], "row"),
    **{f"{side}ern": side for side in ("north", "south", "east", "west")},
    **dict.fromkeys(["earliest", "opening"], "first"),
    **dict.fromkeys(["latest", "closing"], "last"),
    "unique": "distinct",
    **dict.fromkeys(["spent", "spending", "actual", "actuals"], "spend"),
    "qty": "quantity",
    "stdev": "std",
    "diff": "difference",
    "corr": "correlation",
    "rev": "revenue",
    "women": "female",
    "men": "male",
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_SYNONYMS |= {name[:3]: name for name in _WEEKDAYS}
_SYNONYMS |= {name: f"<{number}>" for number, name in enumerate(NUMBER_WORDS, 1)}

STATISTICS = word_set("mean median mode min max std variance sum count")
MEASURES = STATISTICS | word_set(
    "total % rate ratio share number value amount difference change growth correlation coefficient statistic score"
    " revenue sale cost expense income profit margin price quantity unit order asset liability cash balance"
    " spend budget"
)
TOTALS = TOTAL_WORDS | word_set("all overall grandtotal")
GRAMMAR = word_set(
    "a an the its their this that these those of in on at by for with to from and or as is are was were be been has"
    " have had it they s der die das den dem des und ist sind hat mit bei im auf von le la les de du et est el los"
    " las y es en con il di e o com het een"
)
SUPERLATIVE = r"most|least|best|worst|(?:larg|bigg|small|high|low|few|strong|weak|long|fast|slow|cheap|costli)est"
# Labels that are everyday words too: they may confirm a figure, but never accuse one.
EVERYDAY = GRAMMAR | TOTALS | word_set("i no yes not none other true false new top high low first last value")

_SAY_NOTHING = GRAMMAR | word_set("total value n num number per result df sum loc iloc")

_ENGLISH = word_set("the is are was were of and with has have for at by to from what which how it that")
_FOREIGN = word_set(
    "der die das und ist sind mit von für bei beträgt wie hoch auf le la les et est sont des du pour avec quel el los"
    " las es son del para con que por de il di è sono che em um uma não com het een van zijn och är jest się en"
)
_DECIMAL_COMMA = re.compile(r"\d,\d\d?\s?[%€]|\d\.\d{3}(?:,\d|\.\d{3}|\s€)")


def is_english(text: str, otherwise: bool = True) -> bool:
    """Judged by its commonest words, its accents and its commas. A text with no sign goes with `otherwise`."""
    opening = text[:2000]
    words = re.findall(r"[^\W\d_]+", opening)
    english = sum(word.lower() in _ENGLISH for word in words)
    foreign = sum(
        word.lower() in _FOREIGN or (word.islower() and len(word) > 2 and not word.isascii()) for word in words
    )
    foreign += len(_DECIMAL_COMMA.findall(opening))
    return english > foreign if english != foreign else otherwise


def key_of(word: str) -> str:
    word = word.casefold()
    if word[0].isdecimal():
        return f"<{word}>"  # keys are joined with no spaces, and 1 2 is not 12
    if word in _SYNONYMS:
        return _SYNONYMS[word]
    if month := month_words().get(word):
        return MONTH_NAMES[month - 1]
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        return word[:-3] + "y" if word.endswith("ies") else word[:-1]
    return word


def keys_of(text: str) -> list[str]:
    return [key_of(word) for word in WORD.findall(text)]


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """The words that tell one label from another, without their endings: "returned" meets `return_rate`."""
    keys = (key for key in keys_of(text) if key.isalpha() and key not in _SAY_NOTHING)
    return frozenset(_ENDING.sub("", key) for key in keys)


def joined(keys: Iterable[str]) -> str:
    """With no spaces, so that "Northeast" meets "North East"."""
    return "".join(keys)


_DATE_LABEL = re.compile(r"(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?(?:[T ]00:00:00\S*)?")
_QUARTER_LABEL = re.compile(r"(\d{4})[- ]?Q([1-4])")
_AFFIXES = word_set("total n num")
_ORDINALS = {"1": ("first", "st"), "2": ("second", "nd"), "3": ("third", "rd"), "4": ("fourth", "th")}
_QUANTILE_LABEL = re.compile(r"0\.(\d\d?)|(\d\d?)%")


def spellings(label: str, heading: str) -> Iterator[str]:
    """The keys by which prose may name a label: 2024-03 is "March 2024", and "Store 4" is 4 in "Stores 3, 4"."""
    keys = keys_of(label)
    yield joined(keys[:LONGEST_NAME])
    if joined(keys) in TOTALS:
        yield from ("total", "overall")
    if "_" in label and 1 < len(keys) <= LONGEST_NAME:  # `total_cost` is "cost", and `fare_mean` is "mean fare"
        yield joined(key for key in keys if key not in _AFFIXES)
        yield joined([keys[-1], *keys[:-1]] if keys[-1] in STATISTICS | TOTALS else keys)
    if band := re.fullmatch(r"[(\[](\d+)(?:\.0)?, (\d+)(?:\.0)?[)\]]", label):  # as `pd.cut` names them
        yield from (f"<{int(band[1]) + up}><{int(band[2]) - down}>" for up, down in ((0, 0), (1, 0), (0, 1)))
    elif label[:1].isdecimal():
        yield from _numeric_spellings(label, keys, heading)
    elif len(keys) == 2 and keys[0].isalpha() and label[-1].isdecimal():
        yield keys[1]


def _numeric_spellings(label: str, keys: list[str], heading: str) -> Iterator[str]:
    if date := _DATE_LABEL.fullmatch(label):
        year, month = f"<{date[1]}>", MONTH_NAMES[int(date[2]) - 1]
        yield from (month, month + year, joined(keys[:3]))
        if date[3]:
            day = f"<{int(date[3])}>"
            yield from (month + day, day + month, f"{month}{day},{year}", day + month + year)
    elif quarter := _QUARTER_LABEL.fullmatch(label):
        for name in (f"q<{quarter[2]}>", f"{_ORDINALS[quarter[2]][0]}quarter"):
            yield from (name, f"{name}<{quarter[1]}>", f"{name}of<{quarter[1]}>")
    elif (quantile := _QUANTILE_LABEL.fullmatch(label)) and heading in ("", "index", "label"):
        rank = quantile[1].ljust(2, "0").lstrip("0") if quantile[1] else quantile[2]
        yield from (f"<{rank}>thpercentile", f"p<{rank}>", *["median"] * (rank == "50"))
    elif re.fullmatch(r"0(?:\.\d{1,3})?", label):  # a rate that labels a row, as a discount does
        yield f"<{float(label) * 100:g}>%"
    elif re.search(r"(?i)month(?!s)", heading) and label.isdecimal() and len(label) < 3 and 1 <= int(label) <= 12:
        yield MONTH_NAMES[int(label) - 1]
    elif label in _ORDINALS and (nouns := keys_of(heading)[-1:]):  # "second tier", "2nd quarter", "Q2"
        word, suffix = _ORDINALS[label]
        yield from (word + nouns[0], keys[0] + suffix + nouns[0], *[f"q{keys[0]}"] * (nouns == ["quarter"]))
