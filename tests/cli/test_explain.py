"""`footnote explain`, and its route."""

import json

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from agent.cli.commands import app
from agent.web.api import create_api
from tests.support.chats import BY_REGION
from tests.support.scripted import call, say


@pytest.mark.slow
def test_explain_gives_each_figures_workings_in_words_or_as_json(model, chat):
    chat.add()
    model.script(
        call("run_query", code=BY_REGION), say("North has 1,510.50 and Mars has 12."), say("North has 1,510.50.")
    )
    run = chat.ask()
    words, as_json = (CliRunner().invoke(app, ["explain", chat.id, *more]).stdout for more in ([], ["--json"]))
    assert "sum of revenue over 2 rows of sales.csv, where region is North (✓ recomputed)" in words
    (figure,) = map(json.loads, as_json.splitlines())
    (source,) = figure["workings"]["sources"]
    assert (figure["text"], source["filters"], source["rows"]) == ("1,510.50", ["region is North"], [2, 4])
    with TestClient(create_api(chat.engine)) as api:
        assert api.get(f"/runs/{run.id}/figures/1").json() == figure
        assert api.get(f"/runs/{run.id}/figures/0").status_code == 404
    assert CliRunner().invoke(app, ["explain", chat.id, "--answer", "none"]).exit_code == 1
