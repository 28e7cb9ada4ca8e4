"""`arb audit`: Label Studio and spreadsheets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curation.audit.terms import AuditorKind, VerdictName
from curation.cli import options as opt
from curation.cli.output import print_fields, print_json, print_table, say
from curation.core.errors import DataError, ServiceError, UsageError, some

Log = Annotated[Path, Option("--log", help="The verdict log (JSONL).")]
Kind = Annotated[AuditorKind, Option("--kind", help="Whether people or a model gave these verdicts.")]
Project = Annotated[str, Option(help="What the projects' titles begin with.")]

_ALL_SETTLED = "The log has a verdict on every sample."


def serve(port: Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8080) -> None:
    """Install and start a private Label Studio, until Ctrl-C.

    Example: arb audit serve --port 8080
    """
    from curation.audit.server import serving

    with serving(port) as served:
        say(f"Label Studio is at {served.access.url}")
        say(f"Log in with the e-mail address and password in {served.credentials}")
        say(f"To invite a second auditor, give them {served.invitation}")
        print(f"From another machine they first run: ssh -L {port}:127.0.0.1:{port} THIS_HOST", flush=True)
        try:
            exit_code = served.process.wait()
        except KeyboardInterrupt:
            say("Stopped. Verdicts stay on disk until you pull them.")
            return
        raise ServiceError(f"Label Studio stopped with status {exit_code}", path=served.credentials.parent)


def push(
    files: opt.Files,
    log: Annotated[
        Path | None, Option("--log", help="The verdict log; what it has settled is not pushed.")
    ] = None,
    overlap: Annotated[
        int | None, Option(min=1, help="How many auditors see each sample. Default: 1.")
    ] = None,
    blind: Annotated[bool, Option("--blind", help="Prefill no grades, and hide the evidence.")] = False,
    disputed: Annotated[bool, Option("--disputed", help="Push disagreements, for the adjudicator.")] = False,
    project: Project = "arb",
    repos_dir: opt.ReposDir = None,
    remote_base: opt.RemoteBase = None,
    jobs: opt.Jobs = None,
    as_json: opt.AsJson = False,
) -> None:
    """Add candidates to Label Studio, one project per task.

    Example: arb audit push work/proven.jsonl --log work/verdicts.jsonl --overlap 2
    """
    from curation.audit.decisions import State, decide
    from curation.audit.dossier import dossiers
    from curation.audit.server import find_access
    from curation.audit.studio import PushOptions, Studio
    from curation.audit.verdicts import read_log
    from curation.core.cache import cache_home
    from curation.core.executor import Workers
    from curation.core.files import locked
    from curation.core.records import to_json
    from curation.corpus.opening import corpus_for
    from curation.repos.finder import RepoFinder
    from curation.workspace.version import version_of

    if disputed and not log:
        raise UsageError("--disputed needs --log")
    samples = opt.chosen_samples(files)
    # Before the first pull there is no log yet.
    verdicts = read_log(log) if log and (disputed or log.exists()) else []
    wanted_state = State.DISPUTED if disputed else State.PENDING
    wanted = [decision for decision in decide(samples, verdicts) if decision.state is wanted_state]
    version = version_of(files[0])
    finder = RepoFinder.configured(repos_dir, remote_base).for_version(version)
    corpus = corpus_for(version, finder)
    studio = Studio(find_access(), project)
    options = PushOptions(overlap=overlap, blind=blind, disputes=disputed)
    with Workers(jobs) as workers, locked(cache_home() / "push"):
        results = studio.push(wanted, lambda new: dossiers(new, corpus, finder, workers), options)
    if as_json:
        print_json([to_json(pushed) for pushed in results])
    elif results:
        rows = [(pushed.task, pushed.added, pushed.already_there, pushed.url) for pushed in results]
        print_table(("Task", "Added", "Already there", "Audit at"), rows)
    else:
        say("No sample is disputed." if disputed else _ALL_SETTLED)


def pull(
    files: opt.Files,
    log: Log,
    kind: Kind = AuditorKind.HUMAN,
    project: Project = "arb",
    as_json: opt.AsJson = False,
) -> None:
    """Append Label Studio's verdicts to the log.

    Example: arb audit pull work/proven.jsonl --log work/verdicts.jsonl
    """
    from curation.audit.server import find_access
    from curation.audit.studio import Studio
    from curation.audit.verdicts import append_to_log

    opt.refuse_frozen(log)
    studio = Studio(find_access(), project)
    pulled = studio.pull(opt.chosen_samples(files), kind)
    added = append_to_log(log, pulled.verdicts)
    counts = {
        "on_server": len(pulled.verdicts),
        "added": len(added),
        "skips": pulled.skipped,
        "rejected": len(pulled.rejected),
    }
    print_fields(counts, as_json=as_json)
    if pulled.rejected:
        fix = "The rest is in the log. Mend these on the server."
        raise DataError(f"rejected {some(pulled.rejected)}", fix=fix)


def export(
    files: opt.Files,
    out: Annotated[Path, Option(help="The CSV to write.")],
    log: Annotated[Path | None, Option("--log", help="Leave out what this log has settled.")] = None,
    force: Annotated[bool, Option("--force", help="Overwrite a sheet that holds verdicts.")] = False,
) -> None:
    """Write candidates as a sheet to fill in.

    Example: arb audit export benchmark/v1 --out work/sheet.csv
    """
    from curation.audit.decisions import State, decide
    from curation.audit.sheet import export_sheet
    from curation.audit.verdicts import read_log

    opt.refuse_frozen(out)
    verdicts = read_log(log) if log and log.exists() else []
    decisions = decide(opt.chosen_samples(files), verdicts)
    samples = [decision.sample for decision in decisions if decision.state in (State.PENDING, State.DISPUTED)]
    if not samples:
        say(f"{_ALL_SETTLED} No sheet was written.")
        return
    export_sheet(samples, out, force=force)
    say(f"Wrote {len(samples)} rows to {out}. Verdicts: {', '.join(VerdictName)}.")
    for task in dict.fromkeys(sample.task for sample in samples):
        say(f"Gold for {task.name}: {task.gold_description}")


def import_(
    file: Annotated[Path, Argument(help="The candidates.")],
    sheet: Annotated[Path, Argument(help="The filled-in CSV.")],
    log: Log,
    auditor: Annotated[str | None, Option(help="Who filled it in. Default: your user name.")] = None,
    kind: Kind = AuditorKind.HUMAN,
    adjudicate: Annotated[bool, Option("--adjudicate", help="These verdicts settle disagreements.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Append a sheet's verdicts to the log.

    Example: arb audit import benchmark/v1 work/sheet.csv --log work/verdicts.jsonl --auditor ada
    """
    import getpass

    from curation.audit.sheet import SheetAuthor, import_sheet
    from curation.audit.verdicts import append_to_log

    opt.refuse_frozen(log)
    author = SheetAuthor(name=auditor or getpass.getuser(), kind=kind, adjudicates=adjudicate)
    verdicts = import_sheet(opt.chosen_samples([file]), sheet, author)
    added = append_to_log(log, verdicts)
    print_fields({"in_sheet": len(verdicts), "added": len(added)}, as_json=as_json)


def status(files: opt.Files, log: Log, as_json: opt.AsJson = False) -> None:
    """Show an audit's progress, rejections and agreement.

    Example: arb audit status benchmark/v1 --log work/verdicts.jsonl
    """
    from curation.audit import agreement
    from curation.audit.decisions import State, decide
    from curation.audit.verdicts import read_log

    decisions = decide(opt.chosen_samples(files), read_log(log))
    report = agreement.status(decisions)
    if as_json:
        print_json(report)
        return
    task_rows = [(task, *counts.values()) for task, counts in report["tasks"].items()]
    print_table(("Task", *(state.title() for state in State)), task_rows)
    auditor_rows = [(auditor["name"], auditor["kind"], auditor["verdicts"]) for auditor in report["auditors"]]
    print_table(("Auditor", "Kind", "Verdicts"), auditor_rows)
    print_fields({name: value for name, value in report.items() if name not in ("tasks", "auditors")})
