"""Which connection is in use: the running built-in model, else the environment's, else the saved one."""

import json
from pathlib import Path

from agent.disk import replacing
from agent.errors import SetupError
from agent.models import builtin
from agent.models.connection import Connection
from agent.settings import Settings


def current_connection(settings: Settings) -> Connection | None:
    if running := builtin.connection():
        return running
    if set_by_environment(settings):
        chosen = Connection.model_validate({"base_url": settings.openai_base_url, "api_key": settings.openai_api_key})
    elif not (settings.has_login or builtin.was_chosen(settings)) and (saved := saved_connection(settings)):
        chosen = saved
    else:
        return None
    overrides = settings.model_dump(
        include={"model", "vision_model", "context_tokens", "responses_api"}, exclude_none=True
    )
    return chosen.but(**overrides)


def set_by_environment(settings: Settings) -> bool:
    return bool(settings.openai_api_key or settings.openai_base_url)


def saved_connection(settings: Settings) -> Connection | None:
    try:
        saved = Connection(**json.loads(_file(settings).read_bytes()))
        saved.ensure_usable()
    except (FileNotFoundError, ValueError, TypeError, SetupError):
        return None  # a damaged file is as good as none: the user is asked to connect
    return saved


def save_connection(settings: Settings, connection: Connection) -> None:
    """Makes this the user's choice, in place of any other and of the built-in model."""
    if connection.provider == "builtin":
        return  # its address lasts only as long as its process, and `builtin.start` has noted the choice
    connection.ensure_usable()
    if not connection.model:
        raise SetupError("Choose a model before saving the connection.")
    with replacing(_file(settings)) as draft:
        draft.write_text(json.dumps(connection.model_dump() | {"api_key": connection.api_key.get_secret_value()}))
    builtin.give_up(settings)


def forget_connection(settings: Settings) -> None:
    _file(settings).unlink(missing_ok=True)
    builtin.give_up(settings)


def _file(settings: Settings) -> Path:
    return settings.home / "connection.json"
