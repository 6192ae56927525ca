"""The templates behind the report and the notebook's text. Whatever they are given is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agent import markup
from agent.exports import wording
from agent.exports.excerpts import cell_text, excerpt
from agent.numbers import spell

FOLDER = Path(__file__).with_name("templates")

templates = Environment(
    loader=FileSystemLoader(FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(markup=markup, wording=wording, excerpt=excerpt, cell_text=cell_text, spell=spell)
