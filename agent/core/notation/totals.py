"""The labels that mark a row as a total, a balance or a result."""

import re
from functools import lru_cache
from typing import Literal

from agent.core.notation.months import MONTH_NAMES

LabelKind = Literal[
    "named total",  # can be nothing else: Subtotal, Total for Rent
    "total",  # the word alone, which a firm is called too
    "possible total",  # Total income, or Total Wine
    "turnover",  # a total on a bank's statement, and an item elsewhere
    "opening",
    "closing",
    "balance",
    "result",
    "statistic",
    "part",  # of the row above: "of which exports"
]
TOTAL_KINDS = ("named total", "total", "possible total")
BALANCE_KINDS = ("opening", "closing", "balance")

TOTAL_WORDS = frozenset(
    """total totals totale totales totaal totaux summe endsumme gesamt gesamtsumme gesamtergebnis gesamtbetrag insgesamt
    toplam celkem razem итого всего 합계 合计 合計 总计""".split()  # noqa: SIM905
)

_OTHER_TOTALS = (
    "totalt|totais|i alt|s:a|összesen|yhteensä|ukupno|skupaj|spolu|ogółem|łącznie|kokku|kopā|iš viso|σύνολο|разом|общо"
    "|tổng cộng|المجموع|الإجمالي|총계|總計|総計"
)
_TOTAL = "|".join([*sorted(TOTAL_WORDS), _OTHER_TOTALS])
_SUBTOTAL = rf"(?:sub-? ?|grand |sous-|ara |genel )(?:{_TOTAL})|zwischensumme|delsumma|mezisoučet|小计|小計|소계"
_WORDS = f"{_SUBTOTAL}|{_TOTAL}|sum|suma|soma|somme|summa"  # the last are names and statistics too

_BALANCE = r"(?:(?:account|ledger|book|available|statement|cash|booked) )?(?:balance|bal\.?)"
_CARRIED = rf"(?:{_BALANCE} |(?:total )?(?:funds|reserves|cash) )?"
_SALDO = "(?:saldo|solde|kontostand|bestand)(?: (?:contabile|comptable|créditeur|débiteur))?"
_OTHER_OPENINGS = (
    "eb-wert|saldo alt|(?:report )?[àa] nouveau|"
    "likutis pradžiai|sākuma atlikums|alkusaldo|počáteční zůstatek|nyitó egyenleg|входящий остаток|期初余额"
)
_OTHER_CLOSINGS = (
    "saldo neu|likutis pabaigai|beigu atlikums|loppusaldo|konečný zůstatek|záró egyenleg|исходящий остаток|期末余额"
)
_CASH = r"(?:cash|balance)\b[a-z ,]{0,50}?(?: at|,)(?: the)?"
_MONTHS = "|".join(name[:3] for name in MONTH_NAMES)
# What may follow a balance's label: a date, a currency or a page, and no other word as in "Opening Balance Equity".
_WHEN = r"(?:\W+(?:(?:as|of|at|on|for|from|to|the|per|am|vom|zum|au|al|em|page|last|previous|next|period|statement|in"
_WHEN += rf"|(?:{_MONTHS})[a-z]*|(?-i:[A-Z]{{3}}))\b|\d+(?:st|nd|rd|th)?))*\W*"
_PATTERNS: dict[LabelKind, str] = {
    "opening": rf"(?:to |by )?(?:(?:opening|beginning|starting|start|previous|prior|initial|old) {_BALANCE}"
    r"|(?:opening|beginning|starting) cash(?: position)?"
    rf"|{_CARRIED}(?:brought (?:forward|fwd|down)|b/(?:f|fwd|d))|{_BALANCE} forward"
    rf"|(?:anfangs|eröffnungs|start|begin|alg|alter |vorig |ingående ){_SALDO}|saldovortrag|(?:ancien ){_SALDO}"
    rf"|{_SALDO} (?:initial|inicial|iniziale|anterior|précédent|początkowe)|{_OTHER_OPENINGS}){_WHEN}"
    rf"|{_CASH} (?:beginning|start) of .*",
    "closing": rf"(?:to |by )?(?:(?:closing|ending|end|final|current) {_BALANCE}"
    r"|(?:closing|ending) cash(?: position)?"
    rf"|{_CARRIED}(?:carried (?:forward|fwd|down|over)|c/(?:f|fwd|d))"
    rf"|(?:end|schluss|eind|lõpp|neuer |nieuw |nouveau |utgående ){_SALDO}"
    rf"|{_SALDO} (?:final|finale|actual|atual|końcowe)|{_OTHER_CLOSINGS}){_WHEN}|{_CASH} end of .*",
    "balance": rf"(?:(?:(?!total )[a-z]+ ){{0,2}}{_BALANCE}|(?:tages)?{_SALDO}(?: do dia)?|übertrag){_WHEN}"
    rf"|(?:[a-z]+ )?{_BALANCE} (?:as )?(?:per|according to) .*|(?:as )?at(?=.*\d){_WHEN}",
    "statistic": r"(?:average|avg|mean|median|count|min(?:imum)?|max(?:imum)?|mittelwert|durchschnitt|anzahl|moyenne"
    r"|promedio)[.:]?|%.*|.*[^\d\s] ?\(?%\)?|(?:percent(?:age)?|share) of total.*"
    r"|.* per share\b.*|(?:number|no\.|count) of .*|balance change|net movement",
    "named total": rf"\W*(?:(?:{_SUBTOTAL})\b.*|(?:{_TOTAL})(?: for | für |\s*:| [-–] | \().*|(?:gesamt)?summe\b.*"
    rf"|.+ (?:{_SUBTOTAL})\W*)",
    "total": rf"\W*(?:{_WORDS})\W*",
    "possible total": rf"\*+ \w.*|gesamt\w+|.+(?:[合小累][計计]|합계)"
    rf"|[\s*(]*(?:{_WORDS})[\s:,(*)].*|.*[\s(](?:{_WORDS})[\s:*)]*",
    "part": r"\W*(?:of which|thereof|davon|darunter|dont|waarvan)\b.*",
    "turnover": r"(?:(?:debit|credit) )?(?:turnover|\w*verkehrszahlen|käive|apyvarta|apgrozījums)"
    r"(?: \(?(?:debit|credit)\)?)?",
    "result": r"(?:gross|net|operating|trading|pre-?tax)\W+(?:profit|margin|income|loss|earnings|result|surplus)\b.*"
    r"|net(?: (?:pay|sales|revenues?|assets|cash|operating|ordinary|other|change|increase|decrease|current|worth"
    r"|amount|movement)\b.*)?|\(?(?:profit|loss|income|earnings|surplus|deficit)\b.*\b(?:before|after|for the"
    r"|from operations)\b.*|(?:profit|loss|surplus|deficit)(?:\W+(?:profit|loss|surplus|deficit))?\W*|ebi?t(?:da)?"
    r"|contribution(?: margin)?|(?:amount|balance) (?:due|payable)\W*|(?:all|overall)\b.*|world|result|.*rohertrag"
    r"|.*(?:ergebnis|gewinn|überschuss)\b.*|(?:résultat|marge|resultado|utilidad|lucro)\b.*",
}
_LABELS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _PATTERNS.items()}
# Part of every label but a statistic's. Arrow runs it over whole columns, so that few cells need a closer look.
LABEL_HINT = (
    rf"(?i){_WORDS}|{_OTHER_OPENINGS}|{_OTHER_CLOSINGS}"
    r"|bal|saldo|solde|stand|forward|fwd|brought|carried|[bc]/[fd]|trag|cash|turnover|käive|apyv|apgr"
    r"|^\*+ |^(as )?at |verkehrsz|累[計计]|^net|profit|margin|marge|income|loss|earnings|surplus|deficit"
    r"|^ebi?t|contribution|^amount|^all |overall|world"
    r"|r[eé]sult|ergebnis|gewinn|überschuss|utilidad|lucro|of which|thereof|davon|darunter|dont|waarvan"
)
_AROUND_A_NAME = re.compile(rf"(?i)^\W*(?:(?:{_WORDS})\b(?: for | für )?|less |plus )|\b(?:{_WORDS})\W*$")


@lru_cache(maxsize=4096)
def label_kind(cell: str) -> LabelKind | None:
    """What a row with this cell may be, if not an item."""
    text = " ".join(cell.split()) if len(cell) <= 120 else ""
    return next((kind for kind, pattern in _LABELS.items() if pattern.fullmatch(text)), None)


def is_total_label(cell: str) -> bool:
    """Whether a cell starts or ends with a word for a total."""
    return label_kind(cell) in TOTAL_KINDS


def is_bare_total_label(cell: str) -> bool:
    """Whether it says Total and nothing more, where Total Wine or Sum of parts could be a name."""
    return len(cell) <= 100 and _LABELS["total"].fullmatch(cell) is not None


def is_closing_label(cell: str) -> bool:
    """Whether it labels the row that ends a table, as a subtotal does not."""
    return re.match(rf"(?i)(grand )?({_TOTAL})\W*$|closing|ending balance", cell) is not None


def subject_of(label: str) -> str:
    """What a heading or a total is of, in lower case: "rent" for Rent, Less Rent and Total for Rent."""
    return " ".join(re.findall(r"\w+", _AROUND_A_NAME.sub("", label).casefold()))
