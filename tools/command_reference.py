"""Writes docs/commands.md from the commands themselves."""

import enum
from collections import Counter
from typing import Any, NamedTuple

import typer.main

from curation.cli.app import app

# A flag that so many commands take alike is described once.
SHARED_BY = 3
INTRODUCTION = """\
# Command reference

Exit 0 is success, 1 a fault in the data, and 2 a wrong call. Results go to standard output, and progress to standard
error. Wherever a command takes samples, it takes a version's name such as `v1`, a folder, or files. A name is looked up
in the workspace that `--root` gives.

## Shared flags

Each command below lists those of these that it takes.

"""
HEADER = "| Argument | Type | Default | Meaning |\n|---|---|---|---|\n"


class Row(NamedTuple):
    name: str
    type: str
    default: str
    meaning: str

    def __str__(self) -> str:
        return f"| `{self.name}` | {self.type} | {self.default} | {self.meaning} |\n"


def every_command() -> dict[str, Any]:
    root = typer.main.get_command(app).commands
    found = {name: command for name, command in root.items() if name != "audit"}
    return found | {f"audit {name}": command for name, command in root["audit"].commands.items()}


def row_of(parameter: Any) -> Row:
    is_option = parameter.param_type_name == "option"
    name = "`, `".join(parameter.opts) if is_option else (parameter.metavar or parameter.name.upper())
    meaning, _, stated_default = (parameter.help or "").partition("Default: ")
    default = stated_default.removesuffix(".")
    if parameter.required:
        default = "required"
    elif parameter.default not in (None, "") and parameter.default is not False:
        default = f"`{parameter.default}`"
    return Row(name, type_of(parameter), default, meaning.strip())


def type_of(parameter: Any) -> str:
    kind = parameter.type_descriptor.annotation
    if isinstance(kind, enum.EnumType):
        return ", ".join(f"`{choice.value}`" for choice in kind)
    written = str(kind).lower()
    words = {"bool": "switch", "path": "path", "int": "integer", "float": "number"}
    return next((word for name, word in words.items() if name in written), "text")


def command_reference() -> str:
    commands = every_command()
    rows = {
        name: [row_of(parameter) for parameter in command.params if not getattr(parameter, "hidden", False)]
        for name, command in commands.items()
    }
    uses = Counter(row for own in rows.values() for row in own if row.name.startswith("-"))
    # Of flags with one name and several meanings, the commonest is the shared one.
    shared = {row.name: row for row, count in reversed(uses.most_common()) if count >= SHARED_BY}
    parts = [INTRODUCTION + HEADER + "".join(map(str, sorted(shared.values())))]
    for name, command in commands.items():
        summary, _, example = (" ".join(part.split()) for part in command.help.partition("Example:"))
        part = f"## arb {name}\n\n{summary}\n\n    {example}\n"
        if own := [row for row in rows[name] if row not in shared.values()]:
            part += f"\n{HEADER}{''.join(map(str, own))}"
        if taken := [f"`{row.name.partition('`')[0]}`" for row in rows[name] if row in shared.values()]:
            part += f"\nShared flags: {', '.join(taken)}.\n"
        parts.append(part)
    return "\n".join(parts).replace("<", "&lt;")
