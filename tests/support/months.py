"""Two months of sales, a year of spending, and a run of a conversation on new files."""

import io

from agent.engine.pairing import propose
from agent.engine.reruns import Choices
from agent.exports import load_saved
from tests.support.scripted import call, say

AUGUST = """\
date,store,category,revenue
2026-08-03,140,Tech,30000.25
2026-08-11,220,Office,21500.5
2026-08-19,140,Tech,28452.75
2026-08-25,310,Furniture,9100
2026-08-31,220,Office,2000
"""  # 91,053.50 in all: Tech 58,453, Office 23,500.50
SEPTEMBER = """\
date,store,category,revenue
2026-09-01,220,Office,70000
2026-09-07,140,Tech,40000
2026-09-12,105,Garden,1200.5
2026-09-18,220,Office,9694
2026-09-22,310,Furniture,8000
2026-09-30,140,Tech,765
"""  # 129,659.50 in all: Office 79,694, Tech 40,765
OCTOBER = SEPTEMBER.replace("2026-09", "2026-10").replace("40000", "41000")
YEAR_TO_SEPTEMBER = AUGUST + SEPTEMBER.partition("\n")[2]
BY_CATEGORY = 'by = df.groupby("category")["revenue"].sum().sort_values(ascending=False)\n'


def spending(month, department="Department", extra=()):
    """The file of month 1 to 13 from January 2026. Sales overspends by 100 times that number, and Support saves 50."""
    day = f"{2026 + (month - 1) // 12}-{(month - 1) % 12 + 1:02}"
    rows = [("Sales", 10_000, 10_000 + 100 * month), ("Support", 4000, 3950), *extra]
    lines = [f"{day}-15,{name},{budget},{actual}\n" for name, budget, actual in rows]
    return f"spend_{day}.csv", f"Date,{department},Budget,Actual\n{''.join(lines)}"


def answered(chat, model, answer, *codes, question="How did we do?"):
    """A run whose answer the model wrote after those steps, with every figure traced."""
    model.script(*(call("run_query", code=code) for code in codes), say(answer))
    run = chat.ask(question)
    assert run.figures and all(figure.traced for figure in run.figures), run.figures
    return run


def again(engine, conversation, files, *, exported=False, **choices):
    """Runs it on new files. An export goes to a machine that has none of the old ones."""
    saved = load_saved(engine.export(conversation, ".json")) if exported else engine.saved(conversation)
    new = [engine.files.add(None, name, io.BytesIO(content.encode())) for name, content in files.items()]
    pairing = propose(saved, new, [] if exported else saved.files)
    assert not pairing.spare
    return [engine.wait(run) for run in engine.rerun(saved, pairing.pairs, Choices(pairing.added, **choices))]


def moves(run):
    return {change.label: (change.old, change.new) for change in run.changes}
