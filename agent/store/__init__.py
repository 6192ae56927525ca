"""Keeps conversations and files."""
