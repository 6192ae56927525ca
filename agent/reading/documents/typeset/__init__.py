"""Documents that are not PDFs: Word, PowerPoint, Markdown, plain text and mail.

Each is read into blocks, which are parted into pages. Text and tables come straight from the blocks; a PDF is set
from them only to show a page and to highlight words on it.
"""

# The module that reads each kind of file.
READERS = {
    ".docx": "word",
    ".pptx": "slides",
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    ".txt": "plain",
    ".eml": "message",
}
