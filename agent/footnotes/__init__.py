"""Traces an answer's figures to their sources."""
