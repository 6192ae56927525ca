"""The templates behind the report and the notebook's text."""

from pathlib import Path

from jinja2 import FileSystemLoader

from agent.core.display import templates as shared
from agent.core.display.fences import shown_output

FOLDER = Path(__file__).with_name("templates")
templates = shared.templates.overlay(loader=FileSystemLoader([FOLDER, shared.FOLDER]))
templates.globals = {**templates.globals, "shown_output": shown_output}
