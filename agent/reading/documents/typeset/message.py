"""Reads a mail's own text, under its headers. Runs in a child process only."""

from pathlib import Path

from agent.reading.documents.typeset import markup, plain
from agent.reading.documents.typeset.blocks import Block, Contents, Paragraph
from agent.reading.mail import address_of, bytes_of, is_text, parsed, parts_of, text_of

HEADERS = ("From", "To", "Cc", "Date")


def read(path: Path, _: str | None) -> Contents:
    message = parsed(path.read_bytes())
    parts = list(parts_of(message))
    pictures = {address: bytes_of(part) for part in parts if (address := address_of(part))}
    details = {name: str(message.get(name, "")) for name in HEADERS}
    details["Attached"] = ", ".join(filter(None, (part.get_filename() for part in parts if not bytes_of(part))))
    blocks: list[Block] = [Paragraph(str(message.get("Subject", "")), "heading")]
    blocks.append(Paragraph("\n".join(f"{name}: {value}" for name, value in details.items() if value)))
    for part in filter(is_text, parts):
        is_html = part.get_content_subtype() == "html"
        blocks += markup.blocks_in(text_of(part), pictures) if is_html else plain.blocks_in(text_of(part))
    return Contents(blocks)
