"""Which currencies a printed sign can stand for, so that £ and GBP end up as one value."""

_OWN_SIGNS = (
    "£ GBP, € EUR, ₹ INR, ₩ KRW, ₽ RUB, ₺ TRY, ₪ ILS, ₱ PHP, ₫ VND, ฿ THB, ₦ NGN, ₴ UAH, RM MYR, R$ BRL, "
    "US$ USD, A$ AUD, AU$ AUD, C$ CAD, CA$ CAD, S$ SGD, HK$ HKD, NZ$ NZD, MX$ MXN, NT$ TWD"
)
_CODES = {
    **{sign: [code] for sign, code in map(str.split, _OWN_SIGNS.split(","))},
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
