"""PDFs, images and other documents: their text, tables and pictures, and search across them."""

from agent.reading.documents.document import IMAGE_SUFFIXES, PDF_SUFFIXES, Document, Summary
from agent.reading.documents.searching import search

__all__ = ["IMAGE_SUFFIXES", "PDF_SUFFIXES", "Document", "Summary", "search"]
