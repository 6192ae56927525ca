"""The kinds of server that Footnote can connect to, and how their addresses are written."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from agent.records.base import Record

ProviderId = Literal["openai", "azure", "ollama", "lmstudio", "other", "builtin"]
DEFAULT_MODEL = "gpt-6.2-sol"

_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
_PORTS: dict[int | None, ProviderId] = {11434: "ollama", 1234: "lmstudio"}


class Provider(Record, frozen=True):
    label: str
    base_url: str = ""
    needs_key: bool = False
    hint: str
    context_tokens: int  # what a request may hold, leaving room for the reply


PROVIDERS: dict[ProviderId, Provider] = {
    "openai": Provider(
        label="OpenAI",
        base_url="https://api.openai.com/v1",
        needs_key=True,
        hint="Make a key at platform.openai.com/api-keys.",
        context_tokens=100_000,
    ),
    "azure": Provider(
        label="Azure OpenAI",
        needs_key=True,
        hint="Paste your resource's endpoint and key. The model is the name of your deployment.",
        context_tokens=100_000,
    ),
    # These two often load a model with a window of 4,096 tokens, and Ollama cuts a longer request silently.
    "ollama": Provider(
        label="Ollama",
        base_url="http://127.0.0.1:11434/v1",
        hint="Pull a model that takes tools. For long documents, raise Ollama's context length "
        "and FOOTNOTE_CONTEXT_TOKENS with it.",
        context_tokens=3_300,
    ),
    "lmstudio": Provider(
        label="LM Studio",
        base_url="http://127.0.0.1:1234/v1",
        hint="Start the server on the Developer tab. For long documents, raise the model's context length "
        "and FOOTNOTE_CONTEXT_TOKENS with it.",
        context_tokens=3_300,
    ),
    "other": Provider(
        label="Other compatible address",
        hint="vLLM, llama.cpp, OpenRouter or any server with OpenAI's chat API. The address usually ends in /v1.",
        context_tokens=24_000,
    ),
    "builtin": Provider(
        label="Built-in model",
        hint="Needs no key. After one download, nothing leaves this computer.",
        context_tokens=12_000,
    ),
}


def split(address: str) -> SplitResult:
    """The parts of an address, all empty if it is none."""
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", address):
            return parts
    return urlsplit("")


def is_this_computer(address: str) -> bool:
    host = split(address).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost"


def provider_at(address: str) -> ProviderId:
    parts = split(_with_scheme(address))
    if parts.hostname == "api.openai.com":
        return "openai"
    return "azure" if (parts.hostname or "").endswith(_AZURE_HOSTS) else _PORTS.get(parts.port, "other")


def tidy_address(address: str, provider: ProviderId) -> str:
    """The base of the API, from an address as people paste it. A password or query in it is dropped."""
    parts = split(_with_scheme(address))
    if not parts.hostname:
        return ""
    path = re.sub(r"/(chat/completions|responses|models)$", "", parts.path.rstrip("/"))
    if provider == "azure":
        path = re.sub(r"/(openai|api/projects)(/.*)?$", "", path) + "/openai/v1"
    elif provider != "other" and path in ("", "/api"):
        path = "/v1"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{path}"


def _with_scheme(address: str) -> str:
    address = address.strip()
    if "://" in address:
        return address
    plain = f"http://{address}"
    return plain if is_this_computer(plain) or split(plain).port in _PORTS else f"https://{address}"
