"""The table of commands, and the one place where errors become messages and exit codes."""

import os
import sys
from collections.abc import Callable, Sequence
from copy import copy
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from curation import __version__
from curation.cli import (
    agents,
    auditing,
    campaigns,
    contributing,
    doctor,
    evaluating,
    judging,
    mining,
    proving,
    releasing,
    roles,
    sharing,
    trajectories,
    versions,
)
from curation.cli.flag_groups import with_flag_groups
from curation.core.environment import hide_credentials
from curation.core.errors import ArbError
from curation.core.files import noting_inputs
from curation.core.progress import notice
from curation.original import data, evaluations, reports

_AUDIT_COMMANDS: list[Callable[..., None]] = [
    auditing.serve,
    judging.judge,
    judging.spot_check,
    auditing.pool,
    auditing.push,
    auditing.pull,
    auditing.export,
    auditing.import_,
    judging.status,
]
# The commands under each heading of the help. The first three are the paths that most people take.
_SECTIONS: dict[str, list[Callable[..., None]]] = {
    "Grow a benchmark": [campaigns.grow, auditing.audit, versions.freeze, releasing.release, sharing.publish],
    "Score a retriever": [
        evaluating.eval_,
        evaluating.score,
        evaluating.compare,
        sharing.download_benchmark,
        sharing.entry,
    ],
    "Pick a search tool": [campaigns.draft, releasing.add_run],
    "Curate step by step": [
        roles.roles,
        mining.mine,
        mining.mine_no_gold,
        mining.import_,
        mining.excerpt,
        proving.reproduce,
        versions.validate,
        versions.health,
        versions.diff,
        contributing.propose,
        contributing.check_proposals,
    ],
    "Other kinds of score, and other formats": [
        evaluating.eval_selective,
        evaluating.eval_graded,
        releasing.verify,
        sharing.export,
    ],
    "This machine": [doctor.doctor, proving.cache],
    "Agents": [agents.locate, agents.seal, agents.eval_agent, trajectories.eval_trajectories],
    "For scripts that were written for the original arb (new work starts with `eval`)": [
        data.releases,
        data.build_corpus,
        data.merge_corpus_manifests,
        evaluations.eval_baseline,
        evaluations.eval_repomap,
        evaluations.eval_grep,
        evaluations.eval_embedding,
        evaluations.eval_selective_baseline,
        evaluations.eval_selective_embedding,
        reports.report_models,
        reports.report_selective_cv,
        reports.eval_ranked_context,
        reports.record_trajectory_step,
    ],
}


def _name_of(command: Callable[..., None]) -> str:
    return command.__name__.strip("_").replace("_", "-")


class _BySection(TyperGroup):
    """Plain help, grouped. Typer's own grouping loads rich, which would treble the time that --help takes."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(200)) for name in map(_name_of, commands)]
                )


app = typer.Typer(
    cls=_BySection,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_audit = typer.Typer(callback=auditing.audit, no_args_is_help=True, rich_markup_mode=None)
app.add_typer(_audit, name="audit")
for group, commands in ((app, list(chain(*_SECTIONS.values()))), (_audit, _AUDIT_COMMANDS)):
    for command in commands:
        if command is not auditing.audit:
            group.command(_name_of(command))(with_flag_groups(command))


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

    Example: arb eval bm25 v1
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
        with noting_inputs():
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
    notice(f"error: {hide_credentials(message)}")
    return exit_code
