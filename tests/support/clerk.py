"""Invoices, and a scripted model that reads them and labels comments as a careful clerk would."""

import json
import re
from functools import cache

from tests.support.documents import pdf
from tests.support.scripted import call, say

FIELDS = ["number: text", "date: date", "due_date: date", "net: number", "tax: number", "total: number"]
ITEM_FIELDS = ["description: text", "quantity: number", "price: number", "amount: number"]
CAPTIONS = {
    "number": "Invoice",
    "date": "Date",
    "due_date": "Due date",
    "net": "Subtotal",
    "tax": "VAT 20%",
    "total": "Total",
}
THEMES = {"late": "Delivery", "broken": "Quality", "dear": "Price"}


def invoice_text(n):
    paper, toner = 40.5 * n, 35.25 + n
    net = paper + toner * 2
    return f"""
        Alder Supplies Ltd
        Invoice        INV-{1000 + n}
        Date           {n % 28 + 1} March 2026
        Due date       {n % 28 + 1} April 2026

        Item                 Quantity       Price      Amount
        Paper                {n:>8}       40.50  {paper:>10,.2f}
        Toner                       2  {toner:>10,.2f}  {toner * 2:>10,.2f}
        Subtotal                                   {net:>10,.2f}
        VAT 20%                                    {net * 0.2:>10,.2f}
        Total                                      {net * 1.2:>10,.2f}
    """


@cache  # Each saving gives other bytes.
def invoice(n):
    return pdf(invoice_text(n))


def total_of(n):
    return round((40.5 * n + 2 * (35.25 + n)) * 1.2, 2)


def extract(**arguments):
    return call("extract_fields", **{"fields": FIELDS, **arguments})


def prompt_of(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def reading_of(prompt):
    """The right reply about an invoice."""
    lines = [(int(number), text.split("  ")) for number, text in re.findall(r"(?m)^L(\d+): (.*)$", prompt)]
    fields = {name: [cells[-1], at] for name, caption in CAPTIONS.items() for at, cells in lines if cells[0] == caption}
    names = [field.partition(":")[0] for field in ITEM_FIELDS]
    rows = [(at, cells) for at, cells in lines if cells[0] in ("Paper", "Toner")]
    return {
        "fields": fields,
        "items": [{name: [c, at] for name, c in zip(names, cells, strict=True)} for at, cells in rows],
    }


def theme_of(comment):
    return next((theme for word, theme in THEMES.items() if word in comment), None)


def labels_for(prompt):
    return {key: [" ".join(text.split()[:3]), theme_of(text)] for key, text in json.loads(prompt).items()}


class Clerk:
    """Answers the tools' own requests, and leaves those of the conversation to the model's script.

    `slip` may change a reply, given its prompt, or return a Reply to send in its place.
    """

    def __init__(self, model, delay=0):
        self.requests, self.delay, self.slip = [], delay, lambda reply, prompt: None
        post = model.post
        model.post = lambda path, request: post(path, request) if "tools" in request else self._reply(request)

    def _reply(self, request):
        self.requests.append(request)
        prompt = prompt_of(request)
        reply = labels_for(prompt) if prompt.startswith("{") else reading_of(prompt)
        return self.slip(reply, prompt) or say(json.dumps(reply, separators=(",", ":")), delay=self.delay)
