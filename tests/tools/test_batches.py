"""Extraction, labelling and summaries, through the engine with a scripted model."""

import csv
import io
import json
import re
import threading

import openpyxl
import pymupdf
import pytest

from agent.core.errors import NotFoundError, UserError
from agent.core.frames import open_table
from agent.engine.explaining import workings_in
from agent.engine.pairing import propose
from agent.engine.reruns import Choices
from agent.engine.reviewing import Reviewer
from agent.engine.rows import Rows
from agent.engine.writing import Writing
from agent.exports import FORMATS, load_saved, table_csv
from tests.support.chats import Chat, everything_in, results_in
from tests.support.clerk import ITEM_FIELDS, THEMES, Clerk, extract, invoice, prompt_of, theme_of, total_of
from tests.support.documents import pdf
from tests.support.scripted import call, cut, fail, say

SUM = call("run_query", code="total = step_1['total'].sum()", answer="They come to {total:,.2f}.")
LABEL = call("label_rows", columns=["comment"], name="theme", instruction="Its theme", labels=list(THEMES.values()))
RECONCILE = call(
    "run_query",
    code="both = step_1.merge(ledger, on='number', how='outer')\n"
    "gap = both['total'].sum() - both['booked'].sum()\n"
    "both[['number', 'total', 'booked']]",
    answer="They differ by {gap:,.2f}.",
)
LEDGER = "number,booked\n" + "".join(f"INV-{1000 + n},{total_of(n)}\n" for n in (1, 2, 3, 9))
COMMENTS = [f"Order {n % 120} was {list(THEMES)[n % 3]}" for n in range(339)]


@pytest.fixture
def clerk(model):
    return Clerk(model)


def with_invoices(engine, numbers=(1, 2, 3)):
    chat = Chat(engine)
    for n in numbers:
        chat.add(f"inv_{n}.pdf", invoice(n))
    return chat


def with_comments(engine):
    chat = Chat(engine)
    chat.add("comments.csv", "id,comment\n" + "".join(f"{n},{text}\n" for n, text in enumerate([*COMMENTS, ""])))
    return chat


def column(chat, name, step=1, position=0):
    return open_table(chat.engine.result(chat.id, step, position))[name].to_pylist()


def subtotal_as_total(reply, prompt):
    if "INV-1002" in prompt:
        reply["fields"]["total"] = reply["fields"]["net"]


@pytest.mark.slow
def test_documents_become_a_table_whose_figures_lead_to_their_pages(model, clerk, engine):
    chat = with_invoices(engine)
    model.script(extract(item_fields=ITEM_FIELDS), SUM, say(f"The total of inv_2.pdf is {total_of(2)}."))
    summed, cited = chat.ask(), chat.ask()

    assert column(chat, "total") == [total_of(n) for n in (1, 2, 3)]
    assert column(chat, "description", position=1) == ["Paper", "Toner"] * 3
    assert [len(re.findall("INV-", prompt_of(request))) for request in clerk.requests] == [1, 1, 1]
    assert summed.usage.model_calls == len(engine.requests(summed.id)) == 5
    (figure,) = cited.figures
    assert (figure.traced, figure.file, figure.page, figure.words) == (True, "inv_2.pdf", 1, "186.60")
    (found,) = workings_in(engine, chat.id).of_figures(summed.figures)
    assert found.working.recomputed
    third = Rows.of(found.working.sources[0]).on_page(2)
    assert (third.file, third.page, third.words) == ("inv_3.pdf", 1, "237.60")


@pytest.mark.slow
def test_exports_carry_the_table_with_its_doubts(model, clerk, engine):
    chat, clerk.slip = with_invoices(engine), subtotal_as_total
    chat.add("ledger.csv", LEDGER)
    model.script(extract(), RECONCILE)
    chat.ask()
    exported = {suffix: engine.export(chat.id, suffix) for suffix in FORMATS}
    sheets = openpyxl.load_workbook(io.BytesIO(exported[".xlsx"]))
    rows = [row for sheet in sheets for row in sheet.values]
    assert [row[0] for row in rows if "total in inv_2.pdf" in row] == ["INV-1002"]
    assert [row[3] for row in rows if row[1:2] == ("-574.70",)] == ["Not checked"]
    assert b"total in inv_2.pdf" in exported[".html"]
    assert all(b"may rest on 1 doubtful cell" in exported[suffix] for suffix in (".html", ".ipynb", ".json"))
    assert b"tables['step_1'] = unpack(" in exported[".ipynb"]


@pytest.mark.slow
def test_a_doubtful_cell_goes_back_once_and_no_figure_on_it_is_green_until_it_is_settled(model, clerk, engine):
    chat, clerk.slip = with_invoices(engine), subtotal_as_total
    model.script(extract(), SUM)
    run = chat.ask()
    assert len(clerk.requests) == 4
    assert column(chat, "review") == ["", "Doubtful: net, tax, total", ""]
    assert [(figure.traced, figure.awaits_review) for figure in run.figures] == [(False, 1)]
    assert workings_in(engine, chat.id).of_figures(run.figures)[0].working.recomputed

    reviewer = Reviewer(engine, chat.id, 1)
    reviewer.confirm(0, 1, ["net", "tax", "total"])
    assert [figure.traced for figure in engine.run(run.id).figures] == [True]
    for name in ("net", "tax"):
        reviewer.undo(0, 1, name)
    with pytest.raises(UserError, match="not a number"):
        reviewer.correct(0, 1, "total", "a lot")
    reviewer.correct(0, 1, "total", "1866")
    assert "not found on the page" in reviewer.sheets[0][1].cells["total"].doubt
    reviewer.correct(0, 1, "total", "186.60")
    assert column(chat, "review") == ["", "Set in review: total", ""]
    assert reviewer.sheets[0][1].cells["total"].line == "Total  186.60"
    assert engine.run(run.id).is_outdated
    with pytest.raises(NotFoundError):
        Reviewer(engine.on_behalf_of("another"), chat.id, 1)

    again = with_invoices(engine, [2])
    model.script(extract(), say("Done."))
    again.ask()
    assert (column(again, "total"), len(clerk.requests)) == ([186.6], 4)


def marks_in(chat, step):
    """Each row's last cell, in the step's CSV."""
    data = table_csv(chat.engine.result(chat.id, step), chat.engine.step(chat.id, step).table)
    return [row[-1] for row in csv.reader(io.StringIO(data.decode("utf-8-sig")))]


@pytest.mark.slow
def test_a_reconciliation_marks_its_doubtful_rows_until_they_are_confirmed(model, clerk, engine):
    chat, clerk.slip = with_invoices(engine), subtotal_as_total
    chat.add("ledger.csv", LEDGER)
    model.script(extract(), RECONCILE)
    chat.ask()
    for code in ("step_1.groupby(step_1['date'].dt.year)['total'].sum()", "step_1[['number', 'date']]"):
        chat.ask(f"/pandas {code}")
    assert marks_in(chat, 2) == ["needs review", "", "total in inv_2.pdf", "", ""]
    assert marks_in(chat, 3) == ["needs review", "may rest on doubtful cells"]
    assert marks_in(chat, 4)[0] == "date"
    Reviewer(engine, chat.id, 1).confirm(0, 1, ["net", "tax", "total"])
    assert [marks_in(chat, step)[0] for step in (2, 3)] == ["booked", "total"]


@pytest.mark.slow
def test_swapped_amounts_are_not_traced_in_an_answer_or_its_write_up(model, clerk, engine):
    def swap(reply, _):
        reply["fields"] |= {"net": reply["fields"]["tax"], "tax": reply["fields"]["net"]}

    chat, clerk.slip = with_invoices(engine, [2]), swap
    model.script(extract(), say("Its tax is 155.50[#1.3f], its net is 31.10[#0.1], and its total is 186.60."))
    run = chat.ask()
    assert [figure.awaits_review for figure in run.figures] == [1, 1, None]
    writing = Writing(engine, chat.id)
    writing.set_text(run.id, "Alder charged tax of 155.50. The total was 186.60.")
    assert [figure.traced for figure in writing.outline().parts[0].body.figures] == [False, True]


@pytest.mark.slow
def test_deleting_one_document_keeps_the_questions_and_all_that_was_done_for_the_others(model, clerk, engine, home):
    chat, clerk.slip = with_invoices(engine), subtotal_as_total
    model.script(extract(), SUM, say("It is the third."), extract(), SUM)
    asked, _ = chat.ask(), chat.ask("Which is inv_3.pdf?")
    Reviewer(engine, chat.id, 1).correct(0, 1, "total", "186.60")
    engine.files.delete(engine.files.of(chat.id)[2].id)
    assert b"INV-1003" not in everything_in(home)
    (kept,) = engine.runs(chat.id)
    assert (kept.question, kept.answer, kept.steps) == (asked.question, None, [])
    assert engine.wait(engine.retry(kept.id)).answer == f"They come to {total_of(1) + total_of(2):,.2f}."
    assert len(clerk.requests) == 4


@pytest.mark.slow
def test_a_doubtful_date_that_is_only_shown_casts_no_doubt_on_a_total(model, clerk, engine):
    chat, clerk.slip = with_invoices(engine), lambda reply, _: reply["fields"].update(date=["9 May 2026", 3])
    codes = [
        "total = t['total'].sum()\nt.sort_values('date')[['date']]",
        "total = t.sort_values('date')['total'].iloc[0]",
    ]
    model.script(
        extract(), *(call("run_query", code=f"t = step_1\n{code}", answer="It is {total:.2f}.") for code in codes)
    )
    assert [chat.ask().figures[0].awaits_review for _ in codes] == [None, 1]


@pytest.mark.slow
def test_a_doubtful_value_is_not_green_by_way_of_its_page(model, clerk, engine):
    chat, clerk.slip = with_invoices(engine, [2]), subtotal_as_total
    model.script(extract(), say("Alder's is 155.50[#0.1]."))
    run = chat.ask()
    assert [(figure.cell, figure.awaits_review) for figure in run.figures] == [(None, 1)]
    Reviewer(engine, chat.id, 1).correct(0, 0, "total", "186.60")
    assert engine.run(run.id).is_outdated


def test_a_second_reading_can_mend_a_cell(model, clerk, engine):
    chat = with_invoices(engine, [2])
    clerk.slip = lambda reply, prompt: None if "earlier reading" in prompt else subtotal_as_total(reply, prompt)
    model.script(extract(), say("Done."))
    assert (chat.ask().steps[0].warnings, column(chat, "total")) == ([], [186.6])


@pytest.mark.slow
def test_replies_belong_to_one_owner_and_are_deleted_with_their_file(model, clerk, engine, home):
    mine, theirs = with_invoices(engine, [7]), with_invoices(engine.on_behalf_of("another"), [7])
    for chat in (mine, theirs):
        model.script(extract(), say("Done."))
        chat.ask()
    assert len(clerk.requests) == 2
    engine.files.delete(engine.files.of(mine.id)[0].id)
    theirs.engine.delete(theirs.id)
    assert b"INV-1007" not in everything_in(home)


@pytest.mark.slow
def test_retry_resumes_stopped_work_and_pays_only_for_what_is_missing(model, clerk, open_engine):
    chat, hold = with_invoices(open_engine(requests_at_once=1)), threading.Event()
    clerk.slip = lambda reply, prompt: say(json.dumps(reply), hold=hold) if "INV-1003" in prompt else None
    model.script(extract(), say("Done."))
    run = chat.until(
        chat.start(),
        lambda run: run.steps and (at := run.steps[0].progress) and (at.doing, at.done) == ("Extracting", 2),
    )
    chat.engine.stop(run.id)
    hold.set()
    run = chat.engine.wait(chat.engine.retry(run.id))
    assert ([step.ok for step in run.steps], len(clerk.requests)) == ([True], 4)


@pytest.mark.slow
def test_large_work_asks_first_or_unattended_is_refused(model, clerk, open_engine):
    chat = with_invoices(open_engine(batch_tokens=500))
    model.script(extract(), say("No."), extract(), say("Done."))
    assert "raise FOOTNOTE_BATCH_TOKENS" in chat.ask().steps[0].error
    run = chat.until(chat.start(attended=True), lambda run: run.steps and run.steps[0].state == "waiting")
    assert re.fullmatch(
        r"This sends about [\d,]+ tokens, in 3 requests, to scripted on this computer.", run.steps[0].cost
    )
    assert clerk.requests == []
    chat.engine.approve(run.id, run.steps[0].number)
    assert chat.engine.wait(run).steps[0].ok


@pytest.mark.slow
def test_a_rate_limit_is_waited_out_and_one_refusal_costs_only_its_own_row(model, clerk, engine):
    chat, limits = with_invoices(engine), [fail(429, "Rate limit", headers={"retry-after": "0.01"})] * 12
    clerk.slip = lambda _, prompt: fail(400, "content_filter") if "INV-1002" in prompt else limits and limits.pop()
    model.script(extract(), say("Done."))
    assert chat.ask().steps[0].review.doubt_count == 6
    assert column(chat, "total") == [total_of(1), None, total_of(3)]


@pytest.mark.slow
def test_a_table_retyped_from_documents_is_refused_but_arithmetic_on_a_few_figures_is_not(model, engine):
    chat = with_invoices(engine, range(1, 6))
    totals = [total_of(n) for n in range(1, 6)]
    model.script(call("run_query", code=f"sum({totals})"), call("run_query", code=f"sum({totals[:2]})"), say("Done."))
    refused, allowed = chat.ask().steps
    assert ("Use extract_fields" in refused.error, allowed.ok) == (True, True)


@pytest.mark.slow
def test_each_distinct_value_is_labelled_once_and_counts_follow_a_correction(model, clerk, engine):
    chat = with_comments(engine)
    model.script(LABEL, say("Delivery has 113 comments."))
    run = chat.ask()
    assert [len(json.loads(prompt_of(request))) for request in clerk.requests] in (
        [50, 50, 20],
        [50, 20, 50],
        [20, 50, 50],
    )
    assert column(chat, "theme") == [*map(theme_of, COMMENTS), None]
    assert ([figure.traced for figure in run.figures], run.notes) == (
        [True],
        ["The table of step 1 has a model-labelled column, theme."],
    )

    Reviewer(engine, chat.id, 1).correct(0, 0, "theme", "price")
    assert column(chat, "theme").count("Price") == 116
    assert engine.run(run.id).is_outdated


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["shifted", "skipped", "unlisted", "cut off"])
def test_no_label_lands_on_another_row(model, clerk, engine, fault):
    def slip(reply, _):
        if len(reply) < 50:
            return None
        if fault == "shifted":
            reply |= {str(n): reply[str(n + 1)] for n in range(20, 50)}
        elif fault == "skipped":
            del reply["7"]
        elif fault == "unlisted":
            reply["7"][1] = "Weather"
        return cut(say("{"), at_limit=True) if fault == "cut off" else None

    chat, clerk.slip = with_comments(engine), slip
    model.script(LABEL, say("Done."))
    assert chat.ask().steps[0].warnings == []
    assert column(chat, "theme")[:-1] == list(map(theme_of, COMMENTS))


@pytest.mark.slow
def test_with_no_list_later_requests_are_told_the_labels_of_the_first(model, clerk, engine):
    def in_capitals(reply, _):
        if len(reply) < 50:
            reply |= {key: [words, label.upper()] for key, (words, label) in reply.items()}

    chat, clerk.slip = with_comments(engine), in_capitals
    model.script(call("label_rows", columns=["comment"], name="theme", instruction="Its theme"), say("Done."))
    chat.ask()
    told = [all(f'"{theme}"' in each["messages"][0]["content"] for theme in THEMES.values()) for each in clerk.requests]
    assert told == [False, True, True]
    assert column(chat, "theme")[:-1] == list(map(theme_of, COMMENTS))


@pytest.mark.slow
def test_a_count_is_not_taken_for_the_id_of_a_row(model, clerk, engine):
    chat = with_comments(engine)
    code = (
        "n = step_1['theme'].dropna().value_counts()\n"
        "line = f'Delivery ({n.Delivery})'\n"
        "{'counts': n, 'rows': step_1[105:]}"
    )
    model.script(LABEL, call("run_query", code=code, answer="As common as any is {line}."))
    run = chat.ask()
    assert (run.answer, [figure.traced for figure in run.figures]) == ("As common as any is Delivery (113).", [True])


def test_steps_can_match_names_with_rapidfuzz(chat):
    chat.add()
    assert (
        chat.ask("/pandas from rapidfuzz import process\nprocess.extractOne('Nort', df['region'])[0]").steps[0].value
        == "North"
    )


@pytest.mark.slow
def test_a_summary_reads_every_page_in_a_small_window_and_keeps_only_notes_that_their_page_bears_out(
    model, clerk, open_engine
):
    def take_notes(_, prompt):
        found = re.findall(r"<page number=(\d+)>\n(.*)", prompt)
        given = [[page, line] for page, line in found[-1:]] + [[page, "Sales were 999."] for page, _ in found[:1]]
        return say(json.dumps({"notes": given, "keep": list(range(50, 0, -1))}))

    chat, clerk.slip = Chat(open_engine(context_tokens=3000)), take_notes
    prose = "\nThe business went on much as it had in the year before, in every market." * 8
    chat.add(
        "report.pdf",
        pdf(*(f"Depot {'ABCDEFGHIJ'[n % 10]} shipped {n * 37 + 1000:,} crates.{prose}" for n in range(1, 101))),
    )
    model.script(call("summarize_document", file="report.pdf"), say("It shipped 4,700[#1.100] crates (page 100)."))
    run = chat.ask("Summarise it.")

    sent = [int(page) for request in clerk.requests for page in re.findall(r"<page number=(\d+)>", prompt_of(request))]
    assert sorted(sent) == list(range(1, 101))
    assert max(len(prompt_of(request)) for request in clerk.requests) < 12_000
    (notes,) = results_in(model.requests[-1])
    assert ("999" in notes, "#1.100 <page" in notes) == (False, True)
    assert [(figure.traced, figure.page) for figure in run.figures] == [(True, 100)]
    assert run.notes == ["Read all 100 pages of report.pdf."]


@pytest.mark.slow
@pytest.mark.parametrize("has_bookmarks", [True, False])
def test_the_model_is_shown_a_long_documents_outline(model, chat, has_bookmarks):
    document, titles = pymupdf.open(stream=pdf(*["\nThe year went much as planned, in every market." * 40] * 9)), {}
    for page, title in {1: "Strategy", 4: "Risks", 8: "Accounts"}.items():
        document[page - 1].insert_text((50, 30), title, fontsize=10 if has_bookmarks else 18)
        titles[page] = [1, title, page]
    document.set_toc(list(titles.values()) * has_bookmarks)
    chat.add("report.pdf", document.tobytes())
    model.script(say("Page 4."))
    chat.ask("Where are the risks?")
    assert "Strategy (p. 1)\nRisks (p. 4)\nAccounts (p. 8)" in model.requests[0]["messages"][0]["content"]


def run_again(chat, files, *, exported):
    engine = chat.engine
    saved = load_saved(engine.export(chat.id, ".json")) if exported else engine.saved(chat.id)
    new = [engine.files.add(None, name, io.BytesIO(content)) for name, content in files.items()]
    pairing = propose(saved, new, [] if exported else saved.files)
    assert not pairing.spare
    return [engine.wait(run) for run in engine.rerun(saved, pairing.pairs, Choices(pairing.added))]


@pytest.mark.slow
@pytest.mark.parametrize(("numbers", "exported"), [((3, 14, 15, 16), False), ((3, 14), False), ((3, 14), True)])
def test_next_months_documents_replace_the_old_and_only_new_ones_are_paid_for(model, clerk, engine, numbers, exported):
    chat = with_invoices(engine)
    model.script(extract(files=["inv_*"]), SUM)
    chat.ask()
    (run,) = run_again(chat, {f"april_{n}.pdf": invoice(n) for n in numbers}, exported=exported)
    assert run.answer == f"They come to {sum(map(total_of, numbers)):,.2f}."
    assert len(clerk.requests) == 3 + len(numbers) - 1


@pytest.mark.slow
def test_labels_are_given_again_for_new_values_alone(model, clerk, engine):
    chat = with_comments(engine)
    model.script(LABEL, call("run_query", code="n = (step_1['theme'] == 'Price').sum()", answer="{n} are on price."))
    chat.ask()
    clerk.requests.clear()
    (run,) = run_again(
        chat, {"april.csv": f"id,comment\n1,{COMMENTS[2]}\n2,So late\n3,So dear\n".encode()}, exported=False
    )
    assert [json.loads(prompt_of(request)) for request in clerk.requests] == [{"1": "So late", "2": "So dear"}]
    assert [(change.old, change.new) for change in run.changes] == [(113, 2)]
