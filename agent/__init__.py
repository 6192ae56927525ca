"""Footnote: ask your files, and get a source for every number."""
