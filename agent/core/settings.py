"""Settings, from the environment or a `.env` file in the current folder."""

import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import BaseModel, Field, HttpUrl, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from agent.core.errors import SetupError

SECRET_LENGTH = 32
LOCAL_OWNER = "local"  # whoever uses Footnote without login
SOURCE_NAME = r"\w[\w .-]{0,59}"
SOURCES_EXAMPLE = '{"shop": "postgresql://USER:PASSWORD@HOST/DATABASE", "events": "C:/data/events"}'


def read_environment() -> dict[str, str]:
    """The variables in `.env` and, over them, the environment's. One that is blank is not set."""
    variables = [*_read_env_file(Path(".env")).items(), *os.environ.items()]
    return {name.upper(): value for name, value in variables if value and value.strip()}


def _read_env_file(path: Path) -> Mapping[str, str | None]:
    if not path.exists() or path.is_dir():  # Some give a virtual environment this name.
        return {}
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))  # UTF-8 or, as PowerShell writes, UTF-16
    except OSError as error:
        raise SetupError(f"{path.absolute()} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise SetupError(f"{path.absolute()} is neither UTF-8 nor UTF-16. Save it again as UTF-8.") from error
    return dotenv_values(stream=io.StringIO(text, newline=None))


class _EnvironmentSource(EnvSettingsSource):
    def _load_env_vars(self) -> dict[str, str]:
        return {name.lower(): value for name, value in read_environment().items()}


class SourceSetting(BaseModel, frozen=True, extra="forbid"):
    url: SecretStr  # or a path
    users: tuple[str, ...] = ()  # with login, who may use it: addresses, @domains, tokens' owners, or * for all


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOOTNOTE_", extra="ignore", frozen=True)

    home: Path = user_data_path("footnote", appauthor=False)

    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    model: str | None = None
    vision_model: str | None = None
    responses_api: bool | None = None
    model_seconds: PositiveFloat = 120
    context_tokens: PositiveInt | None = None
    batch_tokens: PositiveInt = 250_000
    requests_at_once: PositiveInt | None = None

    step_seconds: PositiveFloat = 60
    step_memory_mb: PositiveInt = 4096
    file_mb: PositiveInt = 1024
    runs_at_once: PositiveInt = 8
    allow_unconfined: bool = False
    sources: Annotated[dict[str, SourceSetting], NoDecode] = {}

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    files_url: str | None = None
    data_bucket_name: str | None = Field(None, validation_alias="DATA_BUCKET_NAME")
    data_file_key: str | None = Field(None, validation_alias="DATA_FILE_KEY")

    public_url: HttpUrl | None = None
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    cookie_secret: Annotated[SecretStr, Field(min_length=SECRET_LENGTH)] | None = None
    allowed_users: Annotated[tuple[str, ...], NoDecode] = ()  # ana@example.com, or @example.com for everyone there
    api_tokens: Annotated[tuple[tuple[str, SecretStr], ...], NoDecode] = ()  # written OWNER:TOKEN

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **_: object
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, _EnvironmentSource(settings_cls)

    @property
    def has_login(self) -> bool:
        return bool(self.oidc_issuer or self.api_tokens)

    @property
    def has_dataset(self) -> bool:
        return bool(self.data_bucket_name or self.data_file_key)

    @field_validator("allowed_users", mode="before")
    @classmethod
    def _addresses(cls, text: str | tuple[str, ...]) -> Sequence[str]:
        addresses = _listed(text.lower()) if isinstance(text, str) else text
        if not all("@" in address for address in addresses):
            raise ValueError("Write addresses such as ana@example.com, or @example.com for a whole domain")
        return addresses

    @field_validator("api_tokens", mode="before")
    @classmethod
    def _owners_and_tokens(cls, text: object) -> object:
        if not isinstance(text, str):
            return text
        pairs = [(owner.lower(), token) for owner, _, token in (each.partition(":") for each in _listed(text))]
        if not all(owner and len(token) >= SECRET_LENGTH for owner, token in pairs):
            raise ValueError(f"Write OWNER:TOKEN, with a token of {SECRET_LENGTH} characters or more")
        if len({token for _, token in pairs}) < len(pairs):
            raise ValueError("Give each owner a token of its own")
        return pairs

    @field_validator("sources", mode="before")
    @classmethod
    def _named_sources(cls, given: Any) -> object:
        try:
            entries = (json.loads(given) if isinstance(given, str) else given).items()
        except (ValueError, AttributeError):
            raise ValueError(f"Write JSON such as {SOURCES_EXAMPLE}") from None
        if not all(re.fullmatch(SOURCE_NAME, name) for name, _ in entries):
            raise ValueError("Give each source a name of up to 60 letters, digits, spaces, dots, - and _")
        try:
            return {
                name: SourceSetting.model_validate({"url": entry} if isinstance(entry, str) else entry)
                for name, entry in entries
            }
        except ValidationError:
            raise ValueError('Give each source a URL, a path, or {"url": "…", "users": ["ana@example.com"]}') from None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise SetupError(f"FOOTNOTE_{str(problem['loc'][0]).upper()} is not valid. {cause}.") from None
