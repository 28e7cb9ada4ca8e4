"""A tool file: how to call an outside search tool, and how to read its answer."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from curation.core.errors import DataError, UsageError
from curation.core.jsonl import Json
from curation.core.records import from_valid_json, stored_format
from curation.core.resources import resource
from curation.core.toml import read_toml, setting_error
from curation.samples.query import strings_in
from curation.workspace.fields import Name, Text

QUERY = "{query}"
GIVEN_FILES = "{given_files}"
PATCH = "{patch}"
PATCH_FILES = "{patch_files}"
CHECKOUT = "{checkout}"
INDEX = "{index}"
# These hold what people wrote, and are known only once there is a query.
_OF_THE_QUERY = (QUERY, GIVEN_FILES, PATCH, PATCH_FILES)
# Other braces, such as those of an awk program, are left alone.
PLACEHOLDER = re.compile(r"(?<![$%])\{[a-z_]{3,}\}")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish")
_RUNS_A_SCRIPT = re.compile(r"-[a-z]*c")

_Command = Annotated[tuple[str, ...], Meta(min_length=1)]
_Seconds = Annotated[float, Meta(gt=0, le=86_400)]
# Passed to the server as they are, but for placeholders.
_Arguments = Json


class QueryForm(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What `{query}` is."""

    # `keywords` is for tools that match words, such as grep.
    form: Literal["text", "keywords"] = "text"
    # Linux takes no argument of over 128 kB.
    max_chars: Annotated[int, Meta(ge=1, le=30_000)] = 4_000
    # What stands between two keywords.
    separator: str = " "


class OutputForm(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to read what the tool prints."""

    # `lines` has a path, `path:line` or `path:first-last` a line. `json` is one value, or one a line.
    format: Literal["lines", "json"] = "lines"
    # For other text: a regular expression with the group `path`, and perhaps `start_line` and `end_line`.
    pattern: Text | None = None
    # For JSON, as dotted names: the list of results, and the fields of one.
    results: str = ""
    path: Text = "path"
    start_line: Text = "start_line"
    end_line: Text = "end_line"
    # The best of these is the tool's confidence, where abstention is scored.
    score: Text = "score"


class McpServer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A server that speaks MCP on standard input and output."""

    server: _Command
    tool: Text
    arguments: _Arguments = field(default_factory=lambda: {"query": QUERY})
    # A call that brings the index up to date.
    index_tool: Text | None = None
    index_arguments: _Arguments = {}
    # False keeps the server running while the checkout moves forward, for one that notices changed files.
    restart: bool = True


@stored_format("tool")
class ToolFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The TOML file of `tool("FILE.toml")`."""

    schema_version: Literal[1] = 1
    # Its name on a leaderboard.
    name: Name
    # What is being measured, for the readers of a report.
    description: str = ""
    # Either the command that answers one query, or `mcp`.
    search: _Command | None = None
    mcp: McpServer | None = None
    # Runs whenever the checkout has moved.
    index: _Command | None = None
    query: QueryForm = QueryForm()
    output: OutputForm = OutputForm()
    # The exit code with which the command says that it found nothing, as grep does with 1.
    no_match_exit_code: int | None = None
    timeout: _Seconds = 60
    index_timeout: _Seconds = 1_800
    memory_gib: Annotated[float, Meta(gt=0)] = 8
    network: bool = False
    # Other programs that it calls.
    programs: tuple[Text, ...] = ()
    # Files and folders outside the checkout that it may read.
    read: tuple[Text, ...] = ()
    env: dict[str, str] = {}
    # Variables of the user's that it gets, where they are set. One that names a path lets it read that path.
    pass_env: tuple[Text, ...] = ()
    # What to tell a user who lacks the program.
    install: str = ""

    @property
    def commands(self) -> list[tuple[str, ...]]:
        server = self.mcp.server if self.mcp else None
        return [command for command in (self.search, server, self.index) if command]


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(resource("retrieval", "tools/presets").glob("*.toml"))}


def find_tool_file(typed: str, folder: Path) -> Path:
    """The file that was named, from the folder, or else the preset of that name."""
    if typed in presets():
        return presets()[typed]
    path = folder / Path(typed).expanduser()
    if not path.is_file():
        raise UsageError(
            f"{typed} is neither a tool file nor a preset", fix=f"The presets are {', '.join(presets())}."
        )
    return path.absolute()


def read_tool_file(path: Path) -> ToolFile:
    tool = from_valid_json(ToolFile, read_toml(path, "tool"), path)
    if (tool.search is None) == (tool.mcp is None):
        fix = 'The smallest file has a name and search = ["my-search", "{query}"].'
        raise DataError("a tool has either `search` or `[mcp]`", path=path, fix=fix)
    for setting, cause in _faults(tool):
        raise setting_error(path, setting, cause)
    return tool


def _faults(tool: ToolFile) -> Iterator[tuple[str, str]]:
    """Each setting that cannot work, with why."""
    asking: dict[str, object] = {"search": list(tool.search or ())}
    preparing: dict[str, object] = {"index": list(tool.index or ()), "env": tool.env}
    if tool.mcp:
        asking = {"mcp.arguments": tool.mcp.arguments}
        preparing |= {"mcp.server": list(tool.mcp.server), "mcp.index_arguments": tool.mcp.index_arguments}
    for setting, value in (asking | preparing).items():
        allowed = [CHECKOUT, INDEX, *_OF_THE_QUERY] if setting in asking else [CHECKOUT, INDEX]
        used = [name for text in strings_in(value) for name in PLACEHOLDER.findall(text)]
        for name in used:
            if name not in allowed:
                yield setting, f"{name} is not one of {', '.join(allowed)}"
        if setting in asking and QUERY not in used:
            yield setting, f"has no {QUERY}, so the tool would never see the question"
    if tool.search and _puts_query_in_script(tool.search):
        yield (
            "search",
            f'a shell would run the query as code; write "$1" in the script, and "sh", "{QUERY}" after it',
        )
    if tool.output.pattern:
        try:
            if "path" not in re.compile(tool.output.pattern).groupindex:
                yield "output.pattern", "has no group (?P<path>...)"
        except re.error as error:
            yield "output.pattern", f"is no regular expression: {error}"


def _puts_query_in_script(command: tuple[str, ...]) -> bool:
    if not any(Path(word).name in _SHELLS for word in command):
        return False
    scripts = [script for option, script in pairwise(command) if _RUNS_A_SCRIPT.fullmatch(option)]
    return any(name in script for script in scripts for name in _OF_THE_QUERY)
