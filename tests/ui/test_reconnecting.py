"""What was typed or dropped outlives the server's session."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    CHURN,
    add_transactions,
    attach,
    button,
    chat_box,
    count_rows,
    edit_step,
    go_to,
    questions,
    result,
)
from tests.support.processes import free_port
from tests.support.relay import Relay
from tests.support.serving import ask, serving, upload

pytestmark = pytest.mark.browser


def await_connection(page, is_up):
    page.locator("[data-test-connection-state=CONNECTED]").wait_for(state="attached" if is_up else "detached")


@pytest.fixture
def restartable(visit, home):
    """A page, and a function that kills its server, starts another, and returns the moment the page has found it."""
    port = free_port()
    with ExitStack() as server:
        page = visit(server.enter_context(serving(home, port=port)))

        def restart():
            server.close()
            await_connection(page, False)
            server.enter_context(serving(home, port=port))
            await_connection(page, True)

        yield page, restart


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    """A server that drops a session as soon as its tab is out of reach, and not after two minutes."""
    (settings := (home := tmp_path_factory.mktemp("home")) / ".streamlit").mkdir()
    (settings / "config.toml").write_text("[server]\ndisconnectedSessionTTL = 0\n")
    with serving(home) as url:
        yield url


@pytest.fixture
def page(visit, forgetful):
    with Relay(forgetful) as network:
        page = visit(network.url)

        def lose_session():
            with network.cut():
                await_connection(page, False)
            await_connection(page, True)

        page.lose_session = lose_session
        yield page


def test_the_first_question_and_the_first_file_after_a_restart_arrive(restartable):
    page, restart = restartable
    add_transactions(page)
    restart()
    ask(page, "/pandas len(df) * 1001")
    expect(result(page, "320320")).to_be_visible()
    restart()
    upload(page, CHURN)
    expect(page.get_by_text("1,200 rows")).to_be_visible()
    expect(questions(page)).to_have_count(1)


def test_a_question_typed_before_the_network_failed_is_sent_after_it(page):
    chat_box(page).fill("/divide 1234 2")
    page.lose_session()
    chat_box(page).press("Enter")
    expect(questions(page)).to_have_text(["/divide 1234 2"])


def test_the_files_page_takes_a_file(page):
    add_transactions(page)
    go_to(page, "Files")
    page.lose_session()
    upload(page, CHURN)
    page.get_by_text("Read churn").wait_for()
    go_to(page, "Chat")
    expect(page.get_by_text("1,200 rows")).to_be_visible()


def test_an_attachment_that_went_with_the_session_is_named_and_its_question_is_given_back(page):
    attach(page, CHURN)
    page.lose_session()
    ask(page, "/pandas len(df)")
    expect(page.get_by_test_id("stAlert")).to_contain_text(f"{CHURN.name} was lost")
    expect(chat_box(page)).to_have_value("/pandas len(df)")
    expect(questions(page)).to_have_count(0)


def test_edited_code_stays_and_runs(page):
    count_rows(page)
    edit_step(page, "len(df) * 1001")
    page.lose_session()
    page.wait_for_timeout(1000)  # A person is slower than the redraw.
    button(page, "Run as a new step").click()
    expect(result(page, "320320")).to_be_visible()


def test_a_title_typed_in_its_dialog_stays_and_is_saved(page):
    count_rows(page)
    go_to(page, "History")
    button(page, "Rename").first.click()
    page.get_by_role("textbox", name="Title").fill("Month end")
    page.lose_session()
    page.wait_for_timeout(1000)
    button(page, "Save").click()
    expect(page.get_by_role("link", name="Month end")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_the_dialog_for_new_files_stays_and_says_that_its_file_was_lost(page):
    count_rows(page)
    button(page, "Run again").click()
    (dialog := page.get_by_role("dialog")).locator("input[type=file]").set_input_files(CHURN)
    dialog.get_by_text(f"{CHURN.name} has no counterpart").wait_for()
    page.wait_for_timeout(1000)
    page.lose_session()
    expect(dialog.get_by_test_id("stAlert")).to_have_text([re.compile("was lost")])
