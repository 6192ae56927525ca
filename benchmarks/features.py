"""The features that the peer lacks, through each interface, on a usual input and one ten times its size."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx2
import pyarrow as pa
from playwright.sync_api import Page

from agent.engine.examples import FILES
from agent.exports import FORMATS
from benchmarks import screen
from benchmarks.documents import report
from benchmarks.stage import footnote
from benchmarks.statements import statement
from benchmarks.tables import sales, write_clean
from benchmarks.timing import Measurement, side_by_side
from tests.support.serving import serving

ANALYSIS = "/pandas df.groupby(['region', 'product'])['revenue'].sum()"


def measure() -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name, screen.chromium() as page:
        folder = Path(name)
        with serving(folder / "home") as url, httpx2.Client(base_url=url, timeout=300) as api:
            yield from first_page(page, url, folder)
            for what, path, card, command in inputs(folder):
                ways = {
                    "Browser": partial(in_the_browser, page, api, path, card, command),
                    "HTTP": partial(over_http, api, path, command),
                    "Command line": partial(on_the_command_line, api, folder / "home", path, command),
                }
                for way, taken in zip(ways, side_by_side(*ways.values(), rounds=3), strict=True):
                    yield Measurement(f"{way}: add {what}, then `{command.split()[0]}`", taken)
            for rows in (100_000, 1_000_000):
                yield from handing_over(page, url, folder, rows)


def first_page(page: Page, url: str, folder: Path) -> Iterator[Measurement]:
    (path := folder / "long.pdf").write_bytes(statement(300))
    screen.drop(page, url, FILES[2], "2 pages")  # starts the reader's process
    yield Measurement("Browser: add a 300-page statement", screen.drop(page, url, path, "300 pages"))
    for what, press, sight in (
        ("picture", page.get_by_role("link", name=path.name), page.get_by_alt_text(f"{path.name}, page 1")),
        ("rows", page.get_by_role("tab", name="Tables"), page.get_by_test_id("stDataFrame")),
    ):
        taken = sum(side_by_side(press.first.click, sight.first.wait_for, rounds=1))
        yield Measurement(f"Browser: from a click to page 1's {what}", taken, goal="2 s")
    (taken,) = side_by_side(page.get_by_text("In code, this table").wait_for, rounds=1)
    yield Measurement("Browser: the rest of its table", taken)


def inputs(folder: Path) -> Iterator[tuple[str, Path, str, str]]:
    for rows in (10_000, 100_000):
        pa.table(sales(rows)).to_pandas().to_excel(path := folder / f"sales{rows}.xlsx", index=False)
        yield f"a workbook of {rows:,} rows", path, f"{rows:,} rows", "/describe revenue"
    for pages in (100, 1000):
        (path := folder / f"report{pages}.pdf").write_bytes(report(pages))
        yield f"a PDF of {pages:,} pages", path, f"{pages:,} pages", "/search goodwill"
    yield "a statement", FILES[2], "2 pages", f"/read {FILES[2].name} 1"
    yield "a photo", FILES[3], "An image", f"/text {FILES[3].name}"


# Each way deletes what it added, so that the next reads the file afresh.


def in_the_browser(page: Page, api: httpx2.Client, path: Path, card: str, command: str) -> None:
    screen.drop(page, str(api.base_url), path, card)
    screen.ask(page, command)
    api.delete(f"/conversations/{page.url.partition('c=')[2]}").raise_for_status()


def over_http(api: httpx2.Client, path: Path, command: str) -> None:
    file = api.post("/files", files={"file": (path.name, path.read_bytes())}).json()["id"]
    answer = api.post("/query", json={"query": command, "files": [file]}).json()
    assert answer["error"] is None
    api.delete(f"/conversations/{answer['conversation']}").raise_for_status()
    api.delete(f"/files/{file}").raise_for_status()


def on_the_command_line(api: httpx2.Client, home: Path, path: Path, command: str) -> None:
    answer = json.loads(footnote(home, "ask", "--json", command, path))
    api.delete(f"/conversations/{answer['conversation']}").raise_for_status()


def handing_over(page: Page, url: str, folder: Path, rows: int) -> Iterator[Measurement]:
    def download(suffix: str) -> None:
        with page.expect_download() as started:
            page.get_by_role("button", name=suffix).click()
        assert started.value.path().stat().st_size

    run = partial(footnote, folder / "home")
    write_clean(rows, path := folder / "ledger.csv")
    conversation = json.loads(run("ask", "--json", ANALYSIS, path))["conversation"]
    page.goto(f"{url}?c={conversation}")
    page.get_by_role("button", name="Export all").click()
    for suffix in FORMATS:
        to_file = partial(run, "export", conversation, "--to", folder / f"saved{suffix}")
        browser, command_line = side_by_side(partial(download, suffix), to_file, rounds=3)
        yield Measurement(f"Browser: export {suffix}, {rows:,} rows", browser)
        yield Measurement(f"Command line: export {suffix}, {rows:,} rows", command_line)
    write_clean(rows + 1, path)
    (again,) = side_by_side(partial(run, "rerun", folder / "saved.json", path), rounds=1)
    yield Measurement(f"Command line: run again on {rows:,} new rows", again)
