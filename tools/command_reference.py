"""Writes docs/commands.md from the commands themselves."""

import typer.main

from curation.cli.app import app


def every_command():
    root = typer.main.get_command(app).commands
    found = {name: command for name, command in root.items() if name != "audit"}
    return found | {f"audit {name}": command for name, command in root["audit"].commands.items()}


def command_reference():
    parts = [
        "# Command reference\n\nExit 0 is success, 1 a fault in the data, and 2 a wrong call."
        " Progress goes to standard error.\n"
    ]
    for name, command in every_command().items():
        summary, _, example = (" ".join(part.split()) for part in command.help.partition("Example:"))
        shown = [p for p in command.params if not getattr(p, "hidden", False)]
        rows = "".join(
            f"| `{p.opts[0] if p.opts[0][0] == '-' else p.opts[0].upper()}` | {p.help or ''} |\n"
            for p in shown
        )
        parts.append(
            f"## arb {name}\n\n{summary}\n\n    {example}\n\n| Argument | Meaning |\n|---|---|\n{rows}".replace(
                "<", "&lt;"
            )
        )
    return "\n".join(parts)
