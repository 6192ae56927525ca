"""How numbers are spelled, in cells, on pages and in prose."""

CURRENCY_SIGNS = "$€£¥₹₩₽₺₪"
MINUS_SIGNS = "-−–"
SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
