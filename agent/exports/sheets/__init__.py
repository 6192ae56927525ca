"""Draws the document for Excel."""
