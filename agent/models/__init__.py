"""Turns settings into a chat model."""
