"""Runs pandas code on tables, confined by the operating system."""

from agent.sandbox.host.runner import Sandbox
from agent.sandbox.host.self_test import Protection
from agent.sandbox.protocol import Replay, Target

__all__ = ["Protection", "Replay", "Sandbox", "Target"]
