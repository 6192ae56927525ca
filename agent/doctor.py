"""Checks the model, the sandbox, storage and a team's services, and says how to mend each."""

import io
import json
import shutil
from urllib.request import urlopen

from agent.access import sign_in_secrets
from agent.broker import Broker
from agent.engine import Engine
from agent.errors import FootnoteError, SetupError
from agent.loop.runner import NO_MODEL
from agent.models import Check, check_connection
from agent.settings import Settings

LOW_DISK_BYTES = 1 << 30


def check_everything(engine: Engine) -> list[Check]:
    return [check_storage(engine), check_sandbox(engine), *check_model(engine), *check_team(engine)]


def check_team(engine: Engine) -> list[Check]:
    """Only what has been set up. Postgres and the files' bucket are tried by `check_storage`."""
    services, checks = engine.services, check_dataset(engine)
    if broker := services.broker:
        checks.append(Check.of("Workers", lambda: _workers(broker)))
    if services.settings.has_login or services.settings.allowed_users:
        checks.append(Check.of("Login", lambda: _login(services.settings)))
    return checks


def check_dataset(engine: Engine) -> list[Check]:
    def read() -> str:
        file = engine.default_dataset()
        return f"{file and file.name} is read, and used by queries that name no file."

    return [Check.of("Default dataset", read)] if engine.services.settings.has_dataset else []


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
    home, store = engine.services.settings.home, engine.services.store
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


def _login(settings: Settings) -> str:
    tokens = f"API tokens: {len(settings.api_tokens)}."
    if (sign_in := sign_in_secrets(settings)) is None:
        return f"{tokens} Sign-in for people is not set up."
    address = sign_in["server_metadata_url"]
    try:
        with urlopen(address, timeout=10) as reply:
            issuer = json.load(reply)["issuer"]
    except (OSError, ValueError, KeyError) as error:
        raise SetupError(f"{address} describes no OIDC provider ({error}). Check FOOTNOTE_OIDC_ISSUER.") from error
    return f"{tokens} People sign in at {issuer}, which must allow the redirect {sign_in['redirect_uri']}."
