"""What a column's name says about its values, where the values alone could be read in two ways."""

import re
from functools import lru_cache
from typing import Literal

Meaning = Literal["rate", "balance", "code", "count", "amount", "birth", "future"]

_WORDS: dict[Meaning, str] = {  # the first that fits counts
    "birth": "birth born dob birthday birthdate geburtsdatum geburtstag geboren naissance nacimiento nascita",
    "future": "maturity matures expiry expires expiration due until fälligkeit échéance vencimiento",
    "rate": "% pct percent percentage rate ratio price avg average mean median per margin yield ctr cpc cpm preis kurs"
    " prix precio",
    "balance": "balance bal saldo solde kontostand zůstatek zostatok bakiye egyenleg likutis остаток 余额 残高 잔액",
    "count": "people population persons residents inhabitants employees staff headcount count visitors visits users"
    " customers members students households votes einwohner anzahl",
    "amount": "amount total sum sales revenue cost costs value debit credit net gross tax fee fees paid owed spend"
    " budget actual income profit qty quantity units hours weight score size length betrag umsatz montant importe",
    "code": "id no nr num number # code ref reference key wbs version release section clause chapter paragraph account"
    " acct konto document doc invoice cheque check order line note notes year index sku zip postcode seat room flat"
    " apartment gate row house model grade",
}
_MEANINGS = {meaning: frozenset(words.split()) for meaning, words in _WORDS.items()}


@lru_cache(maxsize=1024)
def meaning_of(name: str) -> Meaning | None:
    words = re.findall(r"[^\W\d_]+|[%#]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    # A code's word ends its name: "Tax code" is one, and "Number of orders" is not.
    if words and words[-1] in _MEANINGS["code"] and not {"per", "this", "last", "prior", "previous"} & set(words):
        return "code"
    return next((meaning for meaning, known in _MEANINGS.items() if meaning != "code" and known & set(words)), None)
