"""Made-up orders, and many ways to compute on them, each with the rows that its value must rest on."""

import numpy as np
import pandas as pd

from tests.support.processes import ROOT

FILTERS = {
    "df[df.status == 'paid']": "status == 'paid'",
    "df.query('units >= 7').sort_values('cost').reset_index(drop=True)": "units >= 7",
    "df.set_index('customer').loc[lambda d: d.cost < 400]": "cost < 400",
    "df.merge(customers).sample(frac=1)": "segment == segment",
    "pd.concat([df.iloc[70:], df.iloc[:30]])": "index < 30 or index >= 70",
}
SUMMARIES = [
    "d.groupby('region').amount.{}()['West']",
    "d.groupby('region', as_index=False).agg(x=('amount', '{}')).round(2).x.iloc[-1]",
    "d.pivot_table(index='region', values='amount', aggfunc='{}').amount.West",
    "float(d[d.region == 'West']['amount'].{}())",
]


def tables():
    random, size = np.random.default_rng(3), 120
    orders = {
        "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(0, 150, size), "D"),
        "region": random.choice(["North", "South", "West"], size),
        "status": random.choice(["paid", "open", "void"], size),
        "customer": [f"C{number}" for number in random.integers(0, 14, size)],
        "units": random.integers(1, 21, size),
        "amount": random.gamma(2, 400, size).round(2),
        "cost": random.gamma(2, 200, size).round(2),
        "discount": np.where(random.random(size) < 0.2, np.nan, random.random(size).round(2)),
    }
    customers = {"customer": [f"C{number}" for number in range(12)], "segment": ["Retail", "Trade", "Online"] * 4}
    return {"orders": pd.DataFrame(orders), "customers": pd.DataFrame(customers)}


def idioms():
    """Each piece of code, with "recomputed", "named" or "lost", and its rows' positions in `orders`."""
    lines = (ROOT / "tests/sandbox/workings/idioms.txt").read_text("utf-8").splitlines()
    cases = [line.split(" => ") for line in lines if not line.startswith("#")]
    cases += [
        (f"d = {frame}; {summary.format(how)}", f"({rows}) and region == 'West'")
        for frame, rows in FILTERS.items()
        for summary in SUMMARIES
        for how in ("sum", "count", "median")
    ]
    orders = tables()["orders"].merge(tables()["customers"], how="left")
    orders = orders.assign(month=orders.day.dt.month, rank=orders.amount.rank())
    names = {**dict(orders.items()), "best": orders.groupby("region").amount.sum().idxmax()}
    for code, rows in cases:
        kind = rows.split()[0] if rows.startswith(("named", "lost")) else "recomputed"
        query = {"all": "index >= 0", "": "index < 0"}.get(rows := rows.removeprefix(kind).strip(), rows)
        yield code, kind, set(orders.query(query, engine="python", resolvers=[names]).index)


def as_one_step(codes):
    """A step whose result holds each one's value. Each has a `df` of its own."""
    lines = ["results = {}"]
    for number, code in enumerate(codes):
        *before, last = code.split("; ")
        lines += ["df = orders.copy()", *before, f"results['case {number}'] = {last}"]
    return "\n".join([*lines, "results"])


def positions(working, table="orders"):
    """The table's rows under a working and all its parts."""
    bits = [np.frombuffer(each.selection.kept, np.uint8) for each in working.sources if each.table == table]
    own = {int(row) for kept in bits for row in np.flatnonzero(np.unpackbits(kept))}
    return own.union(*(positions(part, table) for part in working.parts))
