"""Runs pandas code on tables, confined by the operating system."""
