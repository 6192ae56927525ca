"""Checks the model, the sandbox and storage, and says how to mend each."""

import io
import shutil

from agent.engine import Engine
from agent.errors import FootnoteError
from agent.loop.runner import NO_MODEL
from agent.models import Check, check_connection

LOW_DISK_BYTES = 1 << 30


def check_everything(engine: Engine) -> list[Check]:
    return [check_storage(engine), check_sandbox(engine), *check_model(engine)]


def check_model(engine: Engine) -> list[Check]:
    if connection := engine.connection():
        return check_connection(connection, engine.services.settings.model_seconds)
    return [Check(name="Model", ok=False, detail=NO_MODEL)]


def check_sandbox(engine: Engine) -> Check:
    protection = engine.services.sandbox.protection()
    if protection.confined:
        return Check(name="Sandbox", ok=True, detail=protection.summary)
    if engine.services.settings.allow_unconfined:
        policy = "FOOTNOTE_ALLOW_UNCONFINED is set, so the model's code runs anyway, without asking."
    else:
        policy = "Each piece of the model's code is shown first, and waits for your approval."
    return Check(name="Sandbox", ok=False, detail=f"{protection.summary} {policy}")


def check_storage(engine: Engine) -> Check:
    home = engine.services.settings.home
    try:
        engine.files.delete(engine.files.add(None, "check.csv", io.BytesIO(b"check\n1\n")).id)
    except (FootnoteError, OSError) as error:
        return Check(name="Storage", ok=False, detail=f"A test file could not be kept in {home}: {error}")
    free = shutil.disk_usage(home).free
    advice = " Free some space, or set FOOTNOTE_HOME." if free < LOW_DISK_BYTES else ""
    return Check(name="Storage", ok=not advice, detail=f"{home} works, with {free / 1e9:.1f} GB free.{advice}")
