"""Turns a file's bytes into tables and pages."""
