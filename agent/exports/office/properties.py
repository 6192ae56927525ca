"""A file's own properties, in place of those of the library's template."""

from datetime import UTC
from typing import Any

from agent.exports.document import Document, plain


def describe_file(properties: Any, document: Document) -> None:
    properties.title, properties.comments = plain(document.title.line)[:255], ""
    properties.author = properties.last_modified_by = document.author[:255]
    properties.created = properties.modified = document.date.astimezone(UTC).replace(tzinfo=None)
