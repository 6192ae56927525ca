"""Runs one question: the graph, its prompt and history, and the log that it writes."""
