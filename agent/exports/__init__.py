"""Turns answers into documents."""
