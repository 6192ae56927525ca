"""Saved examples, whose steps really run on the made-up sample files."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from agent.core.records import Call, File, Record

FOLDER = Path(__file__).parents[1] / "samples"
FILES = [FOLDER / name for name in ("transactions.csv", "churn.csv", "statement.pdf", "note.jpg")]


class Example(Record, frozen=True):
    question: str
    needs: list[str]
    calls: list[Call]
    answer: str  # traced afresh each time that it plays
    is_demonstration: bool = False  # plays even when a model is set

    @property
    def label(self) -> str:
        if self.is_demonstration:
            return "Demonstration: this saved answer misquotes a figure on purpose"
        return "Saved example: the steps ran just now, and the wording was written beforehand"


def examples_for(files: Sequence[File]) -> list[Example]:
    present = {file.name for file in files if _is_sample(file)}
    return [example for example in EXAMPLES if present.issuperset(example.needs)]


def _is_sample(file: File) -> bool:
    """Whether the file has a sample's very bytes, under the names that the examples' code uses."""
    stem = Path(file.name).stem
    return _hashes().get(file.name) == file.sha256 and all(table.name == stem for table in file.tables)


@cache
def _hashes() -> dict[str, str]:
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in FILES}


def _call(tool: str, **arguments: Any) -> Call:
    return Call(tool=tool, input=arguments, author="footnote")


BY_REGION = """\
by_region = transactions.groupby("region")["revenue"].sum().sort_values(ascending=False).reset_index()
"""
CHURN = 'churn.groupby("products")["churned"].agg(customers="size", churn_rate="mean")'
CHARGES = """\
status = churn["churned"].map({1: "churned", 0: "retained"}).rename("status")
churn.groupby(status)["monthly_charges"].mean().round(2)"""
WIDGETS = """\
rows = transactions[
    (transactions["product"] == "Widgets")
    & (transactions["promo_discount"] == 0)
    & (transactions["date"].dt.quarter == 2)
]
{"revenue": rows["revenue"].sum(), "transactions": len(rows)}"""
RECONCILE = """\
ours = transactions.loc[transactions["supplier"] == "Harbour Parts", ["invoice", "cost"]]
theirs = statement_p1[["Invoice", "Amount"]].set_axis(["invoice", "statement"], axis=1)
both = theirs.merge(ours.rename(columns={"cost": "ledger"}), on="invoice", how="outer")
both["difference"] = (both["statement"].fillna(0) - both["ledger"].fillna(0)).round(2)
both[both["difference"] != 0].reset_index(drop=True)"""

SHARE = """\
full_price = transactions[transactions["promo_discount"] == 0]
revenue = full_price.groupby("product")["revenue"].sum().sort_values(ascending=False)
pd.DataFrame({"revenue": revenue, "share": revenue / revenue.sum()})"""

EXAMPLES = [
    Example(
        question="Which product brings in the largest share of full-price revenue?",
        needs=["transactions.csv"],
        calls=[_call("run_query", purpose="Share of full-price revenue by product", code=SHARE)],
        answer="**Gadgets** lead full-price revenue with a share of **49.3%**, ahead of Service kits at 22.1%. "
        "Click a figure to see the rows behind it.",
    ),
    Example(
        question="Chart revenue by region",
        needs=["transactions.csv"],
        calls=[
            _call(
                "run_query",
                purpose="Revenue by region",
                code=f'{BY_REGION}px.bar(by_region, x="region", y="revenue").show()\nby_region',
            )
        ],
        answer="**North** leads with $259,503 of revenue, ahead of South at $215,558. "
        "East brought in $132,257 and West $107,403.",
    ),
    Example(
        question="Reconcile the Harbour Parts statement with our transactions",
        needs=["transactions.csv", "statement.pdf"],
        calls=[
            _call("read_pages", file="statement.pdf", pages=[1]),
            _call("run_query", purpose="Match the statement to the ledger by invoice", code=RECONCILE),
        ],
        answer="The statement, which totals $13,942.81, differs from your transactions in two invoices:\n\n"
        "- **INV-2120** is $1,248.13 on the statement but $978.13 in the ledger, a difference of $270.00.\n"
        "- **INV-2900**, a freight charge of $415.00, is missing from the ledger.",
    ),
    Example(
        question="What was Q2 revenue for Widgets without promotional discounts?",
        needs=["transactions.csv"],
        calls=[_call("run_query", purpose="Q2 Widgets revenue at full price", code=WIDGETS)],
        answer="Widgets sold without a promotional discount brought in **$113,043** of revenue in Q2, "
        "over 83 transactions.",
    ),
    Example(
        question="What is the churn rate by number of products?",
        needs=["churn.csv"],
        calls=[_call("run_query", purpose="Churn rate by number of products", code=CHURN)],
        answer="Churn falls as customers hold more products. The churn rate is **26.6%** with one product, "
        "11.4% with two products, 10.0% with three products and 5.4% with four products.",
    ),
    Example(
        question="Compare average monthly charges for churned and retained customers",
        needs=["churn.csv"],
        calls=[_call("run_query", purpose="Average monthly charges by status", code=CHARGES)],
        answer="Churned customers paid **$65.81** a month on average, and retained customers **$63.51**.",
    ),
    Example(
        question="What is on the dinner menu in the note?",
        needs=["note.jpg"],
        calls=[_call("extract_text", file="note.jpg")],
        answer="The note lists tomato soup, mushroom risotto, grilled salmon, green salad and lemon tart, "
        "for 12 guests on a budget of $540.",
    ),
    Example(
        question="Show me a misquoted figure being caught",
        needs=["transactions.csv"],
        calls=[_call("run_query", purpose="Revenue by region", code=f"{BY_REGION}by_region")],
        answer="North brought in $215,558 of revenue, and West $107,403.",
        is_demonstration=True,
    ),
]
