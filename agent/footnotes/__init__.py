"""Finds an answer's figures and traces each to its source, in code and without a model."""

from agent.footnotes.evidence import Evidence
from agent.footnotes.following import follow, follow_fact, follow_formula, new_rows
from agent.footnotes.tracing import origin_of, sentence_at, trace

__all__ = ["Evidence", "follow", "follow_fact", "follow_formula", "new_rows", "origin_of", "sentence_at", "trace"]
