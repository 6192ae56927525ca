"""Parts a mail into its own text and its attachments."""

import email
import email.policy
import mimetypes
from collections.abc import Iterator
from email.message import EmailMessage
from typing import cast

from agent.core.errors import UnreadableError

LOGO_BYTES = 100_000  # A picture in the text that is no larger stays there, and is no file of its own.

_POLICY = email.policy.default.clone(refold_source="none")
_TEXT_TYPES = ("text/plain", "text/html")


def parsed(data: bytes) -> EmailMessage:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_POLICY)
    if not any(name in message for name in ("From", "To", "Subject", "Date")):
        raise UnreadableError("is not a mail, though it is named like one. Save the message again as .eml or PDF.")
    return message


def taken_apart(data: bytes) -> tuple[bytes, list[tuple[str, bytes]]]:
    """The mail with its attachments emptied, and each of those with its name."""
    message, attachments = parsed(data), []
    parts = list(parts_of(message))
    text = "".join(map(text_of, filter(is_text, parts)))
    for part in (part for part in parts if not is_text(part)):
        content, address = bytes_of(part), address_of(part)
        if not (address and address in text and len(content) <= LOGO_BYTES):
            attachments.append((_name_of(part), content))
            part.set_payload("")
    return message.as_bytes() if attachments else data, attachments


def parts_of(part: EmailMessage) -> Iterator[EmailMessage]:
    """The mail's texts and files. Of a text that comes in several forms, only the richest is given."""
    if part.get_content_maintype() != "multipart":
        yield part
        return
    forms = [list(parts_of(cast(EmailMessage, each))) for each in part.iter_parts()]
    if part.get_content_subtype() == "alternative":
        richest = next((form for form in reversed(forms) if any(map(is_text, form))), None)
        forms = [form if form is richest else [each for each in form if each.get_filename()] for form in forms]
    for form in forms:
        yield from form


def is_text(part: EmailMessage) -> bool:
    return part.get_content_type() in _TEXT_TYPES and not (part.is_attachment() or part.get_filename())


def text_of(part: EmailMessage) -> str:
    charset = part.get_content_charset("utf-8")
    try:  # Mail programs write € and dashes under the label of Latin-1, which has neither.
        text = bytes_of(part).decode("cp1252" if charset == "iso-8859-1" else charset, "replace")
    except LookupError:  # such as "unknown-8bit"
        text = bytes_of(part).decode(errors="replace")
    return text.replace("\r\n", "\n")


def bytes_of(part: EmailMessage) -> bytes:
    if part.is_multipart():  # a mail inside this one
        return b"".join(inner.as_bytes() for inner in cast(list[EmailMessage], part.get_payload()) if len(inner))
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def address_of(part: EmailMessage) -> str | None:
    """By which the mail's text can show a picture."""
    own = str(part.get("Content-ID", "")).strip("<> ")
    return f"cid:{own}" if own and part.get_content_maintype() == "image" else None


def _name_of(part: EmailMessage) -> str:
    name = (part.get_filename() or "attachment").replace("/", "-").replace("\\", "-")
    if part.get_content_type() == "message/rfc822":
        return f"{name.removesuffix('.eml')}.eml"
    return name if "." in name else name + (mimetypes.guess_extension(part.get_content_type()) or "")
