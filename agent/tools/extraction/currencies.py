"""Which currencies a printed sign can stand for, so that £ and GBP end up as one value."""

_CODES = {
    "£": ["GBP"],
    "€": ["EUR"],
    "₹": ["INR"],
    "RM": ["MYR"],
    "US$": ["USD"],
    "Rs": ["INR", "PKR", "LKR"],
    "$": ["USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN"],
    "¥": ["JPY", "CNY"],
    "kr": ["SEK", "NOK", "DKK", "ISK"],
}


def spellings(currency: str) -> list[str]:
    """How a document may print it."""
    return [currency, *(sign for sign, codes in _CODES.items() if currency.upper() in codes)]


def code_of(currency: str) -> str:
    """Its ISO code; but a sign that several currencies share stays as it is."""
    codes = _CODES.get(currency.rstrip("."), [])
    return codes[0] if len(codes) == 1 else currency
