"""Settings, from the environment or a `.env` file in the current folder."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from agent.errors import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOOTNOTE_",
        env_file=".env",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    home: Path = user_data_path("footnote", appauthor=False)

    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    model: str | None = None
    vision_model: str | None = None
    responses_api: bool | None = None
    model_seconds: PositiveFloat = 120
    context_tokens: PositiveInt | None = None

    step_seconds: PositiveFloat = 60
    step_memory_mb: PositiveInt = 4096
    file_mb: PositiveInt = 1024
    runs_at_once: PositiveInt = 8
    allow_unconfined: bool = False

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    files_url: str | None = None
    data_bucket_name: str | None = Field(None, validation_alias="DATA_BUCKET_NAME")
    data_file_key: str | None = Field(None, validation_alias="DATA_FILE_KEY")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise SetupError(f"FOOTNOTE_{str(problem['loc'][0]).upper()} is not valid. {problem['msg']}.") from None
