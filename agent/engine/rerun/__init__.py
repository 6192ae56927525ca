"""Runs a conversation's steps on new files, so that nothing from the old ones passes as new."""

from agent.engine.rerun.running import run_again

__all__ = ["run_again"]
