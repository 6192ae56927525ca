"""The whole sign-in, in Chromium, against a real OIDC provider."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.processes import PATIENCE_SECONDS, ROOT, Machines, free_port
from tests.team.services import BUCKET

pytestmark = pytest.mark.services

TOKEN = "t" * 32
PATIENTLY = {"timeout": PATIENCE_SECONDS * 1000}


@pytest.fixture(scope="module")
def api(services, tmp_path_factory):
    """Ana's client of a server that also allows Ben."""
    services.s3.put_object(Bucket=BUCKET, Key="ledger.csv", Body=b"account,balance\nRent,4100\n")
    port = free_port()
    settings = {
        **services.aws,
        **services.start_provider(f"http://127.0.0.1:{port}"),
        "FOOTNOTE_ALLOWED_USERS": "ana@example.com, @finance.example",
        "FOOTNOTE_API_TOKENS": f"ana@example.com:{TOKEN}",
        "DATA_BUCKET_NAME": BUCKET,
        "DATA_FILE_KEY": "ledger.csv",
        "OPENAI_API_KEY": "",
        "OPENAI_BASE_URL": "",
    }
    with Machines(tmp_path_factory.mktemp("login"), settings) as machines:
        yield machines.app(port, TOKEN)[1]


@pytest.fixture
def visit(browser, api):
    """Opens a browser of its own, and signs in if given an address."""
    contexts = []

    def visit(email=None, path="/"):
        contexts.append(context := browser.new_context(base_url=str(api.base_url)))
        context.set_default_timeout(PATIENTLY["timeout"])
        page = context.new_page()
        page.goto(path)
        if email:
            page.get_by_role("button", name="Sign in").click()
            page.locator("[name=login]").fill(email)
            page.locator("[name=password]").fill("anything")
            page.get_by_role("button", name="Sign-in").click()
            page.get_by_role("button", name="Continue").click()
            page.get_by_text(f"Signed in as {email}").wait_for()
        return page

    yield visit
    for context in contexts:
        context.close()


@pytest.fixture(scope="module")
def conversation(api):
    """The address of a conversation that Ana began through the API, with a table and a photograph."""
    files = {"payroll.csv": b"name,pay\nWilhelmina,5300\n", "note.jpg": (ROOT / "agent/samples/note.jpg").read_bytes()}
    ids = [api.post("/files", files={"file": file}).json()["id"] for file in files.items()]
    return "/?c=" + api.post("/query", json={"query": "/pandas payroll", "files": ids}).json()["conversation"]


@pytest.mark.parametrize("path", ["/settings", "/history", "/files", "/"])
def test_every_page_asks_a_stranger_to_sign_in(visit, conversation, path):
    page = visit(path=path + conversation[1:])
    page.get_by_role("button", name="Sign in").wait_for()
    assert "payroll" not in page.content() and not page.get_by_role("link", name="History").count()


def test_a_stranger_cannot_upload(visit):
    assert visit().request.put("/_stcore/upload_file/session/file", data="a,b").json() == {"detail": "Sign in first."}


@pytest.mark.parametrize("email", ["eve@example.com", "unverified@finance.example"])
def test_someone_who_is_not_allowed_gets_no_further(visit, email):
    page = visit(email)
    page.get_by_text("This account is not allowed here").wait_for()
    assert not page.get_by_test_id("stChatInput").count()


def test_conversations_images_and_downloads_belong_to_their_owner(visit, conversation):
    ana, ben, stranger = visit("ana@example.com"), visit("ben@finance.example"), visit()
    ana.goto(conversation)
    image = ana.get_by_role("img", name="Thumbnail").first
    expect(image).not_to_have_js_property("naturalWidth", 0, **PATIENTLY)
    with ana.expect_download() as started:
        ana.get_by_role("button", name="CSV").first.click()
    assert b"Wilhelmina" in Path(started.value.path()).read_bytes()

    for address in (image.get_attribute("src"), started.value.url):
        assert [page.request.get(address).status for page in (ana, ben, stranger)] == [200, 404, 403]
        assert ben.request.get(f"/media/{address.rpartition('/')[2]}").status == 404
    ben.goto(conversation)
    ben.get_by_role("button", name="Try the sample files").wait_for()
    assert "payroll" not in ben.content()


def test_a_person_uploads_uses_the_dataset_cannot_change_the_model_and_signs_out(visit):
    page = visit("cho@finance.example")
    page.get_by_role("button", name="Use the team's dataset").click()
    page.get_by_role("link", name="ledger.csv").first.wait_for()
    mine = {"name": "mine.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"}
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(mine)
    page.get_by_role("link", name="mine.csv").first.wait_for()

    page.goto("/settings")
    page.get_by_text("the operator chooses the model").wait_for()
    assert not page.get_by_role("button", name="Test and save").count()

    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("button", name="Yes, sign me out").click()
    page.get_by_role("button", name="Sign in").wait_for()


def test_doctor_checks_the_provider(services, tmp_path):
    with Machines(tmp_path, services.start_provider("http://127.0.0.1:8501")) as machines:
        machines.env["FOOTNOTE_ALLOWED_USERS"] = "@example.com"
        assert "ok  Login" in machines.run("right", "doctor")[1]
        wrong = machines.env["FOOTNOTE_OIDC_ISSUER"] + "/elsewhere"
        assert "Check FOOTNOTE_OIDC_ISSUER" in machines.run("wrong", "doctor", FOOTNOTE_OIDC_ISSUER=wrong)[1]
