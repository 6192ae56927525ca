"""Talks to a language model, hosted or built in. The model itself is `chat.Model`, which is slow to import."""

from agent.models.checks import Check, check_connection
from agent.models.connection import Connection
from agent.models.errors import CannotSeeError, CutOffError, RateLimitError, TooLongError
from agent.models.listing import list_models
from agent.models.providers import PROVIDERS, ProviderId

__all__ = [
    "PROVIDERS",
    "CannotSeeError",
    "Check",
    "Connection",
    "CutOffError",
    "ProviderId",
    "RateLimitError",
    "TooLongError",
    "check_connection",
    "list_models",
]
