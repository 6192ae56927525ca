"""What the API offers. Each docstring is also that route's description in /openapi.json."""

import time
from typing import Annotated, Any

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Request, Response, UploadFile
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from agent.core.errors import UnreadableError
from agent.core.records import Run
from agent.engine import QUESTION_CHARACTERS, Engine
from agent.engine.explaining import FigureJson, explain_figure
from agent.engine.runner import no_model
from agent.engine.schemas import AnswerJson, FileJson, UploadJson
from agent.web.api.refusals import OwnersRoute, Problem

PREVIEW_ROWS = 20
LONGEST_WAIT_SECONDS = 600
READERS = anyio.CapacityLimiter(4)  # Reading is slow and takes memory, so it has a few threads of its own.
PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused, and `detail` says why."},
    503: {"model": Problem, "description": "No model is set, or a service cannot be reached."},
}

Id = Annotated[str, Field(max_length=100)]


class Query(BaseModel, extra="forbid"):
    query: str = Field(pattern=r"\S", max_length=QUESTION_CHARACTERS, examples=["total revenue for each region"])
    files: list[Id] = Field([], max_length=100, description="Ids from POST /files.")
    sources: list[Id] = Field([], max_length=20, description="Names from GET /sources.")
    conversation: Id | None = Field(None, description="Continues that conversation.")
    wait: bool = Field(True, description="With false, answers 202 at once; then GET /runs/{id}.")


async def callers_engine(request: Request) -> Engine:
    return request.state.engine


CallersEngine = Annotated[Engine, Depends(callers_engine)]
token = HTTPBearer(auto_error=False, description="Needed on a server with login.")
for_owners = APIRouter(route_class=OwnersRoute, dependencies=[Depends(token)], responses=PROBLEMS)
for_anyone = APIRouter()


@for_anyone.get("/health", responses={503: PROBLEMS[503]})
def health(request: Request) -> dict[str, str]:
    """200 when the server and its database answer."""
    request.app.state.engine.history(limit=1)
    return {"status": "ok"}


@for_owners.get("/files")
def list_files(engine: CallersEngine) -> list[UploadJson]:
    """The uploads that are kept, oldest first."""
    return [UploadJson(id=file.id, file=file.name, size=file.size) for file in engine.files.unattached()]


@for_owners.post("/files", responses={422: {"model": FileJson | Problem, "description": "It cannot be read."}})
async def add_file(file: UploadFile, engine: CallersEngine, response: Response) -> FileJson:
    """Stores and reads a file, and gives its id and a preview."""

    def read() -> FileJson:
        stored = engine.files.add(None, file.filename or "", file.file)
        return FileJson.of(engine, stored, most_rows=PREVIEW_ROWS, most_pages=0)

    try:
        return await run_sync(read, limiter=READERS)
    except UnreadableError as error:
        response.status_code = 422
        return FileJson(file=file.filename or "", error=str(error))


@for_owners.delete("/files/{id}", status_code=204)
def delete_file(id: str, engine: CallersEngine) -> None:
    """Deletes an upload. A conversation that was asked about it keeps its own copy."""
    engine.files.delete(id)


@for_owners.get("/sources")
def list_sources(engine: CallersEngine) -> list[str]:
    """The names of the sources that the caller may use."""
    return engine.sources.names()


@for_owners.post("/query", responses={202: {"model": AnswerJson, "description": "Not finished yet."}})
async def query(body: Query, engine: CallersEngine, response: Response) -> AnswerJson:
    """Answers a question or a slash command. With no file to ask about, it uses the default dataset."""
    files = await run_sync(lambda: [engine.files.get(file) for file in body.files])
    earlier = await run_sync(engine.files.of, body.conversation) if body.conversation else []
    if not (files or earlier or body.sources) and engine.settings.has_dataset:
        files = [dataset] if (dataset := await run_sync(engine.default_dataset, limiter=READERS)) else []
    if await run_sync(engine.needs_model, body.query, [*earlier, *files]):
        raise no_model(engine.settings)

    def ask() -> Run:
        with engine.sources.pending(body.sources) as databases:
            return engine.ask_about([*files, *databases], body.query, body.conversation)

    run = await run_sync(ask)
    run = await _finished(engine, run) if body.wait else run
    response.status_code = 202 if run.is_live else 200
    return await run_sync(_answer_json, engine, run)


@for_owners.get("/runs/{id}")
def get_run(id: str, engine: CallersEngine) -> AnswerJson:
    """The answer so far."""
    return _answer_json(engine, engine.run(id))


@for_owners.get("/runs/{id}/figures/{n}")
def get_figure(id: str, n: int, engine: CallersEngine) -> FigureJson:
    """One figure of the answer, counted from 1, with its workings. Its step is run again to find them."""
    return explain_figure(engine, id, n)


@for_owners.delete("/runs/{id}")
def cancel_run(id: str, engine: CallersEngine) -> AnswerJson:
    """Stops the run. Its finished steps are kept."""
    engine.stop(id)
    return _answer_json(engine, engine.run(id))


@for_owners.post("/runs/{id}/retry", status_code=202)
def retry_run(id: str, engine: CallersEngine) -> AnswerJson:
    """Resumes a run that failed or was stopped or interrupted. Its steps are kept."""
    return _answer_json(engine, engine.retry(id))


@for_owners.delete("/conversations/{id}", status_code=204)
def delete_conversation(id: str, engine: CallersEngine) -> None:
    """Deletes a conversation, with its files and answers."""
    engine.delete(id)


def _answer_json(engine: Engine, run: Run) -> AnswerJson:
    return AnswerJson.of(run).but(waiting=engine.why_waiting(run.id) if run.status == "queued" else None)


async def _finished(engine: Engine, run: Run) -> Run:
    """Waits for the run to end, polling less often as time passes. It holds no thread, so any number can wait."""
    started = time.monotonic()
    while run.is_live and (waited := time.monotonic() - started) < LONGEST_WAIT_SECONDS:
        await anyio.sleep(min(0.01 + waited / 20, 0.5))
        run = await run_sync(engine.run, run.id)
    return run
