"""Reads the questions of `footnote ask --batch`. A bad line is reported in its place, and the others still run."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agent.core.records import Record
from agent.engine.schemas import AnswerJson

EXAMPLE = '{"id": "q1", "question": "What is the total?", "files": ["sales.csv"]}'


class _WithId(Record, frozen=True):
    id: Any = None


class BatchLine(_WithId, frozen=True):
    question: str
    files: list[Path] = []
    sources: list[str] = []


def read_batch(batch: Path) -> Iterator[BatchLine | AnswerJson]:
    """Each line's question or, for a bad line, the failed answer that stands in its place."""
    data = batch.read_bytes()
    for number, line in enumerate(data.decode(json.detect_encoding(data), "replace").split("\n"), 1):
        if line.strip():
            yield _parsed(line, f"{batch.name}, line {number}")


def _parsed(line: str, place: str) -> BatchLine | AnswerJson:
    if "\ufffd" in line:
        return _refused(line, f"{place} is not UTF-8 text. Save the file as UTF-8.")
    try:
        return BatchLine.model_validate_json(line)
    except ValidationError:
        return _refused(line, f"{place} is not like {EXAMPLE}.")


def _refused(line: str, error: str) -> AnswerJson:
    with suppress(ValidationError):
        return AnswerJson(id=_WithId.model_validate_json(line).id, error=error)
    return AnswerJson(id=None, error=error)
