"""The table of commands, and the one place where errors become messages and exit codes."""

import os
import sys
from collections.abc import Callable, Sequence
from copy import copy
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperGroup

from curation import __version__
from curation.cli import (
    agents,
    auditing,
    campaigns,
    contributing,
    corpora,
    evaluating,
    mining,
    proving,
    releasing,
    scoring,
    selective,
    sharing,
    trajectories,
    versions,
)
from curation.cli.output import escape_controls
from curation.core.environment import hide_credentials
from curation.core.errors import ArbError


class _Panel(NamedTuple):
    """A group of commands in the help."""

    title: str
    commands: list[Callable[..., None]]


_PANELS = [
    _Panel(
        "Curate",
        [
            campaigns.draft,
            campaigns.grow,
            mining.mine,
            mining.mine_no_gold,
            proving.import_,
            mining.excerpt,
            proving.reproduce,
            proving.cache,
            versions.validate,
            versions.health,
            versions.freeze,
            versions.diff,
        ],
    ),
    _Panel("Contribute", [contributing.propose, contributing.check_proposals]),
    _Panel(
        "Evaluate",
        [
            corpora.build_corpus,
            evaluating.eval_,
            evaluating.eval_baseline,
            evaluating.eval_repomap,
            evaluating.eval_grep,
            evaluating.eval_embedding,
            scoring.eval_graded,
            scoring.score,
            scoring.compare,
            releasing.add_run,
            releasing.report_models,
        ],
    ),
    _Panel(
        "Abstention",
        [
            selective.eval_selective,
            selective.eval_selective_baseline,
            selective.eval_selective_embedding,
            selective.report_selective_cv,
        ],
    ),
    _Panel(
        "Agents",
        [
            agents.locate,
            agents.seal,
            agents.eval_agent,
            trajectories.eval_trajectories,
            trajectories.eval_ranked_context,
            trajectories.record_trajectory_step,
        ],
    ),
    _Panel(
        "Release",
        [
            releasing.release,
            releasing.verify,
            sharing.publish,
            sharing.releases,
            sharing.download_benchmark,
            corpora.merge_corpus_manifests,
            sharing.export,
        ],
    ),
]
_AUDIT_COMMANDS: list[Callable[..., None]] = [
    auditing.serve,
    auditing.spot_check,
    auditing.push,
    auditing.pull,
    auditing.export,
    auditing.import_,
    auditing.status,
]


class _ByPanel(TyperGroup):
    """Plain help, grouped. Typer's own grouping loads rich, which would treble the time that --help takes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for panel, commands in groupby(
            self.commands.items(), key=lambda item: getattr(item[1], "rich_help_panel", "")
        ):
            with formatter.section(panel or "Commands"):
                formatter.write_dl([(name, command.get_short_help_str(200)) for name, command in commands])


app = typer.Typer(
    cls=_ByPanel,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
audit = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(audit, name="audit", rich_help_panel="Audit")
for group, panels in ((app, _PANELS), (audit, [_Panel("Commands", _AUDIT_COMMANDS)])):
    for panel, commands in panels:
        for command in commands:
            group.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=panel)(command)


@audit.callback()
def audit_() -> None:
    """Audit candidates in Label Studio or in a spreadsheet.

    Example: arb audit serve
    """


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"arb {__version__}")
        raise typer.Exit


@app.callback()
def arb(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Build, check and release retrieval benchmarks for coding agents.

    Example: arb release v1
    """


def _app_for(arguments: Sequence[str]) -> typer.Typer:
    """Typer prepares every command of an app before it runs one, so the one that is called gets an app to itself."""
    called = [command for command in app.registered_commands if command.name in arguments[:1]]
    if not called:
        return app
    narrowed = copy(app)
    narrowed.registered_commands = called
    narrowed.registered_groups = []
    return narrowed


def run(arguments: Sequence[str]) -> int:
    """Exit 0 on success, 1 when the data is at fault, 2 for a wrong call."""
    try:
        _app_for(arguments)(list(arguments), prog_name="arb")
    except SystemExit as exit_:
        return exit_.code if isinstance(exit_.code, int) else 1
    except ArbError as error:
        return _complain(str(error), error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _complain(f"{place}{error.strerror or error}", 1)
    return 0


def _complain(message: str, exit_code: int) -> int:
    print(f"error: {escape_controls(hide_credentials(message))}", file=sys.stderr)
    return exit_code
