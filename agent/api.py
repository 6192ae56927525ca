"""The HTTP API."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from agent.engine import QUESTION_CHARACTERS, Engine
from agent.errors import NotFoundError, UnreadableError, UserError
from agent.loop.runner import NO_MODEL
from agent.wire import AnswerReport, FileReport

PREVIEW_ROWS = 20
PREVIEW_PAGES = 0

router = APIRouter()


class Query(BaseModel, extra="forbid"):
    query: str = Field(min_length=1, max_length=QUESTION_CHARACTERS)
    files: list[str] = Field([], max_length=100, description="Ids from POST /files.")
    conversation: str | None = Field(None, description="Continues that conversation.")
    wait: bool = Field(True, description="With false, answers 202 at once; then GET /runs/{id}.")


def callers_engine(request: Request) -> Engine:
    return request.app.state.engine


CallersEngine = Annotated[Engine, Depends(callers_engine)]


@router.get("/health")
def health() -> dict[str, str]:
    return {"status": "ok"}


@router.post("/files")
def add_file(file: UploadFile, engine: CallersEngine, response: Response) -> FileReport:
    """Stores and reads a file, and gives its id and a preview."""
    try:
        stored = engine.files.add(None, file.filename or "", file.file)
    except UnreadableError as error:
        response.status_code = 422
        return FileReport(file=file.filename or "", error=str(error))
    return FileReport.of(engine, stored, most_rows=PREVIEW_ROWS, most_pages=PREVIEW_PAGES)


@router.delete("/files/{id}", status_code=204)
def delete_file(id: str, engine: CallersEngine) -> None:
    """Deletes an upload. A conversation that was asked about it keeps its own hold on the bytes."""
    engine.files.delete(id)


@router.post("/query", responses={202: {"model": AnswerReport}, 503: {"description": "No model is set."}})
def query(body: Query, engine: CallersEngine, response: Response) -> AnswerReport:
    """Answers a question or a slash command."""
    files = [engine.files.get(file) for file in body.files]
    if engine.needs_model(body.query, [*files, *(engine.files.of(body.conversation) if body.conversation else [])]):
        raise HTTPException(503, NO_MODEL)
    run = engine.ask_about(files, body.query, body.conversation)
    response.status_code = 200 if body.wait else 202
    return AnswerReport.of(engine.wait(run) if body.wait else run)


@router.get("/runs/{id}")
def get_run(id: str, engine: CallersEngine) -> AnswerReport:
    """The answer so far."""
    return AnswerReport.of(engine.run(id))


@router.delete("/runs/{id}")
def cancel_run(id: str, engine: CallersEngine) -> AnswerReport:
    """Stops the run. Its finished steps are kept."""
    engine.stop(id)
    return AnswerReport.of(engine.run(id))


@router.delete("/conversations/{id}", status_code=204)
def delete_conversation(id: str, engine: CallersEngine) -> None:
    engine.delete(id)


def explain(_: Request, error: Exception) -> JSONResponse:
    status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UserError) else 503
    return JSONResponse({"detail": str(error)}, status)
