"""Makes what arrives by mail."""

import io
import zipfile
from email.message import EmailMessage
from mimetypes import guess_type

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def saved(document):
    document.save(content := io.BytesIO())
    return content.getvalue()


def word(*parts):
    """A Word file. A string is a paragraph, or its own XML if it starts with <; a list of rows is a table."""
    document = docx.Document()
    for part in parts:
        if isinstance(part, list):
            fill(document.add_table(len(part), len(part[0])), part)
        elif part.startswith("<"):
            document.element.body.sectPr.addprevious(parse_xml(f"<w:body {nsdecls('w')}>{part}</w:body>")[0])
        else:
            document.add_paragraph(part)
    return document


def fill(table, rows):
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return table


def mail(text="See attached.", attachments=None, html=None):
    message = EmailMessage()
    message["From"], message["Subject"] = "accounts@example.com", "März statement"
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in (attachments or {}).items():
        if isinstance(content, EmailMessage):
            message.add_attachment(content, filename=name)
        else:
            message.add_attachment(content, *(guess_type(name)[0] or "application/x").split("/"), filename=name)
    return message
