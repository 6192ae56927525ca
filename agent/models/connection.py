"""Which model to ask, where, and with what key."""

import re
from typing import Any, Self

from pydantic import PositiveInt, SecretStr, field_validator, model_validator

from agent.errors import SetupError
from agent.models.providers import (
    DEFAULT_MODEL,
    PROVIDERS,
    ProviderId,
    is_this_computer,
    provider_at,
    split,
    tidy_address,
)
from agent.records.base import Record


class Connection(Record, frozen=True, hide_input_in_errors=True):
    """Whatever is left blank takes the provider's default."""

    provider: ProviderId = "openai"
    base_url: str = ""
    api_key: SecretStr = SecretStr("")
    model: str = ""
    vision_model: str = ""
    context_tokens: PositiveInt = 1
    responses_api: bool = False
    can_see: bool = True  # False where the server is known to drop images without a word

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, fields: dict[str, Any]) -> dict[str, Any]:
        given = {name: value.strip() if isinstance(value, str) else value for name, value in fields.items()}
        given = {name: value for name, value in given.items() if value not in (None, "")}
        provider = given.get("provider") or provider_at(str(given.get("base_url", PROVIDERS["openai"].base_url)))
        if provider not in PROVIDERS:
            raise ValueError(f"the provider must be one of {', '.join(PROVIDERS)}")
        address = tidy_address(str(given.get("base_url", PROVIDERS[provider].base_url)), provider)
        model = given.get("model", DEFAULT_MODEL if provider == "openai" else "")
        defaults = {
            "vision_model": model,
            "context_tokens": PROVIDERS[provider].context_tokens,
            "responses_api": provider_at(address) == "openai",
        }
        return {**defaults, **given, "provider": provider, "base_url": address, "model": model}

    @field_validator("api_key")
    @classmethod
    def _without_spaces(cls, key: SecretStr) -> SecretStr:
        return SecretStr(key.get_secret_value().strip())

    @property
    def destination(self) -> str:
        """Where questions and data go."""
        if any(re.search(r"[:-]cloud$", name) for name in (self.model, self.vision_model)):
            return "Ollama's cloud"  # a local Ollama passes these models' requests on
        return "this computer" if is_this_computer(self.base_url) else split(self.base_url).hostname or "nowhere"

    def but(self, **changes: Any) -> Self:
        """A copy with changes. The key does not follow it to another address."""
        fields = dict(self) | changes
        if "vision_model" not in changes and self.vision_model == self.model:
            del fields["vision_model"]
        if "api_key" not in changes and self.model_validate(fields).base_url != self.base_url:
            del fields["api_key"]
        return self.model_validate(fields)

    def ensure_usable(self) -> None:
        key = self.api_key.get_secret_value()
        if not self.base_url:
            raise SetupError("The model's address is not a web address: write it like https://example.com/v1.")
        if not key and PROVIDERS[self.provider].needs_key:
            raise SetupError(f"{PROVIDERS[self.provider].label} needs a key: give one in Settings or OPENAI_API_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise SetupError("The key holds a character that no key has: copy it again.")
