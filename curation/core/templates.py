"""Templates in which every value is escaped."""

from functools import cache

from jinja2 import Environment, StrictUndefined, Template

from curation.core.resources import resource


@cache
def template(folder: str, name: str) -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(resource(folder, name).read_text(encoding="utf-8"))
