"""The named sources: the operator's, from FOOTNOTE_SOURCES, and on one person's machine those saved in Settings."""

import json
import re
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import URL

from agent.core.disk import replacing
from agent.core.errors import NotFoundError, SetupError, UserError
from agent.core.settings import LOCAL_OWNER, SOURCE_NAME, Settings, SourceSetting
from agent.databases.locations import parse_location


class NamedSources:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._file = settings, settings.home / "sources.json"
        self.can_be_added = not (settings.has_login or settings.broker_url)  # Workers would not have them.

    def names(self, owner: str) -> list[str]:
        """Those that this owner may use."""
        is_operator = owner == LOCAL_OWNER and owner not in dict(self._settings.api_tokens)
        return [name for name, source in self._all().items() if is_operator or _is_listed(owner, source)]

    def is_saved(self, name: str) -> bool:
        return name not in self._settings.sources

    def location(self, name: str, owner: str) -> URL | Path:
        if name not in (names := self.names(owner)):
            advice = "Add it in Settings or FOOTNOTE_SOURCES." if self.can_be_added else "Ask whoever runs Footnote."
            others = f" You can use {', '.join(names)}." if names else ""
            raise NotFoundError(f"There is no source named {name[:100]!r} that you can use.{others} {advice}")
        return parse_location(self._all()[name].url.get_secret_value())

    def check_new(self, name: str) -> None:
        if not self.can_be_added:
            raise UserError("On a team's server, only whoever runs Footnote adds sources, in FOOTNOTE_SOURCES.")
        if not re.fullmatch(SOURCE_NAME, name):
            raise UserError("Give the source a name of up to 60 letters, digits, spaces, dots, - and _.")
        if name in self._all():
            raise UserError(f"There is already a source named {name}. Remove it, or choose another name.")

    def save(self, name: str, location: str) -> None:
        self.check_new(name)
        self._write(self._saved() | {name: location})

    def remove(self, name: str) -> None:
        if name in (saved := self._saved()):
            self._write({other: location for other, location in saved.items() if other != name})

    def _all(self) -> dict[str, SourceSetting]:
        saved = {name: SourceSetting(url=SecretStr(location)) for name, location in self._saved().items()}
        return saved | self._settings.sources

    def _saved(self) -> dict[str, str]:
        try:
            return dict(json.loads(self._file.read_bytes())) if self.can_be_added else {}
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise SetupError(f"{self._file} is damaged. Mend or delete it, and add the sources again.") from None

    def _write(self, saved: dict[str, str]) -> None:
        with replacing(self._file) as draft:  # which only this account can read
            draft.write_text(json.dumps(saved))


def _is_listed(owner: str, source: SourceSetting) -> bool:
    domain = f"@{owner.partition('@')[2]}" if owner.count("@") == 1 else owner
    return bool(owner and {"*", owner, domain} & {user.lower() for user in source.users})
