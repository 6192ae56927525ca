"""Draws the document for Word and PowerPoint."""
