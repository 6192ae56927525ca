"""The front ends' one door: conversations, files, dispatch, workers and running again."""

from agent.core.settings import LOCAL_OWNER
from agent.engine.engine import QUESTION_CHARACTERS, Engine
from agent.store.sign_ins import SignIns
from agent.tools.commands import USAGE as COMMAND_USAGE

__all__ = ["COMMAND_USAGE", "LOCAL_OWNER", "QUESTION_CHARACTERS", "Engine", "SignIns"]
