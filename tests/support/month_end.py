"""A twelve-month variance analysis, as a model would carry it out."""

import numpy as np

from tests.support.scripted import call

BUDGETS = {
    "Engineering": 61_000,
    "Finance": 18_500,
    "Marketing": 34_000,
    "Operations": 47_500,
    "People": 12_000,
    "Sales": 52_000,
}
ACCOUNTS = {"Salaries": 0.62, "Software": 0.14, "Travel": 0.09, "Contractors": 0.15}
MONTHS = [f"2026-{month:02}" for month in range(1, 13)]

VARIANCE = """\
def compare(rows, by):
    table = rows.groupby(by)[["budget", "actual"]].sum()
    table["variance"] = table["actual"] - table["budget"]
    table["variance_pct"] = table["variance"] / table["budget"]
    return table
"""
BY_DEPARTMENT = f"""{VARIANCE}\
summary = compare(stack, "department").sort_values("variance", ascending=False)
px.bar(summary.reset_index(), x="department", y="variance", title="Variance to budget by department").show()
over = stack["actual"].sum() - stack["budget"].sum()
{{"Summary": summary, **{{name: compare(rows, "month") for name, rows in stack.groupby("department")}}}}"""
DEPARTMENTS_ANSWER = (
    "Spending was **${stack['actual'].sum():,.0f}** against a budget of ${stack['budget'].sum():,.0f}, "
    "or ${over:,.0f} over. {summary.index[0]} is furthest over, by ${summary['variance'].iloc[0]:,.0f} "
    "({summary['variance_pct'].iloc[0]:.1%} of its budget).\n\n"
    "- {summary.index[1]} is next, at ${summary['variance'].iloc[1]:,.0f}.\n"
    "- {summary.index[-1]} is ${-summary['variance'].iloc[-1]:,.0f} under budget."
)
BY_MONTH = f"""{VARIANCE}\
months = compare(stack, "month")
px.line(months.reset_index(), x="month", y=["budget", "actual"], markers=True, title="Budget and actual").show()
worst = months["variance"].idxmax()
months"""
MONTHS_ANSWER = "The largest overspend was in {worst}, at ${months['variance'].max():,.0f}."
BY_LINE = """\
lines = stack.assign(line=stack["department"] + ": " + stack["account"], variance=stack["actual"] - stack["budget"])
lines = lines.groupby("line", as_index=False)["variance"].sum().sort_values("variance")
px.bar(lines, x="variance", y="line", orientation="h").show()
lines.iloc[::-1].reset_index(drop=True)"""
LINES_ANSWER = "{lines['line'].iloc[-1]} is the line furthest over budget, by ${lines['variance'].max():,.0f}."
QUESTIONS = [
    ("How did each department do against budget?", "Variance by department", BY_DEPARTMENT, DEPARTMENTS_ANSWER),
    ("And by month?", "Variance by month", BY_MONTH, MONTHS_ANSWER),
    ("Which lines drive it?", "Variance by budget line", BY_LINE, LINES_ANSWER),
]


def ledger(month):
    random, lines = np.random.default_rng(int(month.replace("-", ""))), ["month,department,account,budget,actual"]
    for place, (department, budget) in enumerate(BUDGETS.items()):
        for account, share in ACCOUNTS.items():
            actual = budget * share * random.normal(1.07 - 0.03 * ((place + 4) % 6), 0.06)
            lines.append(f"{month},{department},{account},{budget * share:.2f},{actual:.2f}")
    return "\n".join(lines)


def analyse(chat, model):
    for month in MONTHS:
        chat.add(f"ledger-{month}.csv", ledger(month))
    runs = []
    for question, purpose, code, answer in QUESTIONS:
        model.script(call("run_query", code=code, purpose=purpose, answer=answer))
        runs.append(chat.ask(question))
    return runs
