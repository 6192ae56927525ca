"""The signs and codes that mark a number as money."""

from functools import cache

CURRENCY_SIGNS = "$€£¥₹₩₽₺₪₱₫฿₦₴"
CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|AED|ILS|THB|MYR|IDR"
    "|VND|TWD|PKR|NGN|KES|EGP|QAR|UAH|ISK|ARS|CLP|RM|Rs"
)
# A pattern for those that mean money wherever they stand beside a number.
CURRENCY = rf"(?:(?:US|[ACRS]|AU|CA|HK|NZ|MX|NT)\$|[{CURRENCY_SIGNS}]|{CURRENCY_CODES})"
# And for a cell that holds nothing else. In a sentence, "COP 28" is no amount; even in a cell, RM101 is a room.
CELL_CURRENCY = rf"(?!RM ?\d+$){CURRENCY}|TRY|PHP|COP|RON|RUB|SAR|kr|zł|Kč|Fr|Ft|円"
ABBREVIATION_DOT = r"(?<=kr|Rs|Fr|Cr|Dr)\."
WRITTEN_WITH_A_POINT = {"$", "£", "¥", "₹", "USD", "GBP"}
# Each sign, and a pattern for all that its currency is called in lower case.
CURRENCY_NAMES = {
    "$": r"\$|usd|dollar",
    "€": r"€|(?<![a-z])eur(?:os?)?(?![a-z])",
    "£": "£|gbp|pound|sterling",
    "¥": "¥|jpy|cny|rmb|yen|yuan",
    "₹": "₹|inr|rupee",
}

_WORDS_AND_ABBREVIATIONS = (
    "ALL AMD AWG BAM BBD BIF BMD BND BOB BSD BTN CDF CRC CUP CVE DOP ERN ETB GEL GIP HTG KGS LBP LSL MAD MDL MGA MNT"
    " MOP NAD NIO NPR PAB PEN RSD SBD SCR SDG SHP SLE SOS SRD SSP STN TMT TOP VES WST"
)


@cache
def iso_codes() -> frozenset[str]:
    """The codes of all currencies in use, less those that more often mean something else, as in "TOP 10"."""
    from babel.core import get_global  # slow to load, and only a rare code needs it

    histories = get_global("territory_currencies").values()
    in_use = {code for history in histories for code, _, end, is_tender in history if is_tender and not end}
    return frozenset(in_use.difference(_WORDS_AND_ABBREVIATIONS.split()))
