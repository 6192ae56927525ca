"""Checks the model, the sandbox, storage and a team's services, and says how to mend each."""

import io
import shutil
from functools import partial

from agent.core.errors import FootnoteError, SetupError
from agent.engine.broker import Broker
from agent.engine.engine import Engine
from agent.engine.runner import NO_MODEL
from agent.models import Check, check_connection

LOW_DISK_BYTES = 1 << 30


def check_everything(engine: Engine) -> list[Check]:
    return [
        check_storage(engine),
        check_sandbox(engine),
        *check_model(engine),
        *check_sources(engine),
        *check_team(engine),
    ]


def check_sources(engine: Engine) -> list[Check]:
    return [Check.of(f"Source {name}", partial(engine.sources.check, name)) for name in engine.sources.names()]


def check_team(engine: Engine) -> list[Check]:
    """Checks the default dataset and the workers, if they are set up."""
    services, checks = engine.services, check_dataset(engine)
    if broker := services.broker:
        checks.append(Check.of("Workers", lambda: _workers(broker)))
    return checks


def check_dataset(engine: Engine) -> list[Check]:
    def read() -> str:
        file = engine.default_dataset()
        return f"{file and file.name} is read, and used by queries that name no file."

    return [Check.of("Default dataset", read)] if engine.settings.has_dataset else []


def check_model(engine: Engine) -> list[Check]:
    if connection := engine.connection():
        return check_connection(connection, engine.settings.model_seconds)
    return [Check(name="Model", ok=False, detail=NO_MODEL)]


def check_sandbox(engine: Engine) -> Check:
    protection = engine.services.sandbox.protection()
    if protection.confined:
        return Check(name="Sandbox", ok=True, detail=protection.summary)
    if engine.settings.allow_unconfined:
        policy = "FOOTNOTE_ALLOW_UNCONFINED is set, so the model's code runs anyway, without asking."
    else:
        policy = "Each piece of the model's code is shown first, and waits for your approval."
    return Check(name="Sandbox", ok=False, detail=f"{protection.summary} {policy}")


def check_storage(engine: Engine) -> Check:
    home, store = engine.settings.home, engine.services.store
    try:
        engine.files.delete(engine.files.add(None, "check.csv", io.BytesIO(b"check\n1\n")).id)
    except (FootnoteError, OSError) as error:
        return Check(name="Storage", ok=False, detail=f"A test file could not be kept: {error}")
    free = shutil.disk_usage(home).free
    advice = " Free some space, or set FOOTNOTE_HOME." if free < LOW_DISK_BYTES else ""
    database = "" if store.database.is_local else f" Conversations are in {store.database.address}."
    bucket = f" Files are in {store.blobs.bucket.address()}." if store.blobs.bucket else ""
    detail = f"{home} works, with {free / 1e9:.1f} GB free.{advice}{database}{bucket}"
    return Check(name="Storage", ok=not advice, detail=detail)


def _workers(broker: Broker) -> str:
    if not (count := broker.count_workers()):
        raise SetupError("Redis answers, but no worker does, so questions will wait. Start `footnote worker`.")
    return f"Redis answers, and so {'does 1 worker' if count == 1 else f'do {count} workers'}."
