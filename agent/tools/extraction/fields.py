"""The fields that are asked for, and what a field's name or a page's caption says that an amount is."""

import re
from collections.abc import Sequence
from typing import Literal

from agent.core.errors import UserError
from agent.core.notation.totals import TOTAL_WORDS
from agent.core.records.reviews import Field, FieldType

Role = Literal["net", "tax", "total", "quantity", "price"]

MOST_FIELDS = 40
FILE, PAGE, ITEMS, REVIEW = OWN_COLUMNS = ("file", "page", "items", "review")

_TYPES: dict[str, FieldType] = {
    **dict.fromkeys(["text", "string", "str", "currency", ""], "text"),
    **dict.fromkeys(["number", "integer", "int", "float", "amount", "money"], "number"),
    **dict.fromkeys(["percent", "percentage"], "percent"),
    "date": "date",
}
_FIELD = re.compile(r"(?P<name>[^:]+)(?::\s*(?P<type>[a-zA-Z]*)[\s:,;–—-]*(?P<hint>.*))?", re.DOTALL)
# The first that matches decides: "Total excl. VAT" is net, and "Total incl. VAT" is no tax.
_ROLES: list[tuple[Role, str]] = [
    ("net", r"sub ?total|net|netto\w*|excl?\w*|ex|before|ht|zwischensumme|sous total"),
    ("total", r"incl?|inkl|including|inclusive|gross|brutto\w*|ttc"),
    ("tax", r"tax|vat|gst|hst|mwst|ust|tva|iva|btw"),
    ("total", "|".join([*TOTAL_WORDS, "payable", "(?:amount|amt|balance) due", "to pay"])),
]
_ITEM_ROLES: list[tuple[Role, str]] = [
    ("price", r"price|rate|each|unit|preis|einzelpreis|prix|pu|precio"),
    ("quantity", r"qty|quantity|units|hours|hrs|menge|anzahl|qté|quantité|cant|cantidad"),
    ("total", r"amount|total|betrag|montant|importe"),
]


def parse_fields(of_document: Sequence[str], of_item: Sequence[str]) -> list[Field]:
    fields = [_field(text, False) for text in of_document] + [_field(text, True) for text in of_item]
    if not 0 < len(fields) <= MOST_FIELDS:
        raise UserError(f'Name from 1 to {MOST_FIELDS} fields, such as "total: number".')
    names = [*OWN_COLUMNS, *(field.name for field in fields)]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise UserError(f"The table already has a column {repeated}. Give that field another name.")
    return fields


def is_currency(field: Field) -> bool:
    return field.type == "text" and "currency" in words_in(field.name)


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.casefold())


def role_of(text: str, *, of_item: bool = False) -> Role | None:
    words = " ".join(words_in(text))
    roles = [*_ITEM_ROLES, *_ROLES] if of_item else _ROLES
    return next((role for role, pattern in roles if re.search(rf"\b(?:{pattern})\b", words)), None)


def _field(text: str, of_item: bool) -> Field:
    found = _FIELD.fullmatch(text.strip())
    name = "_".join(re.findall(r"\w+", found["name"]))[:60] if found else ""
    if not (found and name and (kind := _TYPES.get((found["type"] or "").lower()))):
        raise UserError(
            f'Write {text[:60]!r} as "name: type" or "name: type, hint". The types are text, number, percent and date.'
        )
    return Field(name=name, type=kind, hint=" ".join((found["hint"] or "").split())[:300], of_item=of_item)
