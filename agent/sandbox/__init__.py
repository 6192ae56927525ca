"""Runs pandas code on tables, confined by the operating system."""

from agent.sandbox.runner import Sandbox
from agent.sandbox.self_test import Protection

__all__ = ["Protection", "Sandbox"]
