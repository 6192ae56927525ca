"""The most pages that a document of any kind may have."""

from agent.core.errors import UnreadableError

MAX_PAGES = 2000


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableError(f"has {count:,} pages, and the limit is {MAX_PAGES:,}. Split it into parts.")
