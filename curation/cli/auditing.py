"""`arb audit`: Label Studio and spreadsheets."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curation.audit.terms import AuditorKind, verdict_meanings
from curation.cli import options as opt
from curation.cli.output import print_fields, print_json, print_table, say
from curation.core.errors import DataError, ServiceError, UsageError, some
from curation.core.progress import notice
from curation.workspace.guard import check_outputs, refuse_frozen
from curation.workspace.version import place_of

Log = Annotated[Path, Option("--log", help="The verdict log (JSONL).")]
Kind = Annotated[AuditorKind, Option("--kind", help="Whether people or a model gave these verdicts.")]
Project = Annotated[str, Option(help="What the projects' titles begin with.")]

_MAX_PROBLEMS = 10
_ALL_SETTLED = "The log has a verdict on every sample."


def audit() -> None:
    """Audit candidates in Label Studio or in a spreadsheet.

    Example: arb audit serve
    """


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
    workspace: opt.ParallelWorkspace,
    names: opt.Samples,
    log: Annotated[
        Path | None, Option("--log", help="The verdict log; what it has settled is not pushed.")
    ] = None,
    overlap: Annotated[
        int | None, Option(min=1, help="How many auditors see each sample. Default: 1.")
    ] = None,
    blind: Annotated[bool, Option("--blind", help="Prefill no grades, and hide the evidence.")] = False,
    disputed: Annotated[bool, Option("--disputed", help="Push disagreements, for the adjudicator.")] = False,
    project: Project = "arb",
    as_json: opt.AsJson = False,
) -> None:
    """Add candidates to Label Studio, one project per task.

    Example: arb audit push work/proven.jsonl --log work/verdicts.jsonl --overlap 2
    """
    from curation.audit import pushing
    from curation.audit.evidence import gather_evidence
    from curation.audit.server import find_access
    from curation.audit.studio import Studio
    from curation.core.cache import cache_home
    from curation.core.files import locked

    if disputed and not log:
        raise UsageError("--disputed needs --log")
    benchmark = workspace.open(names)
    if disputed and log and not log.exists():
        raise DataError("there is no such log", path=log, fix="Pull first.")
    refuse_frozen(log)
    studio = Studio(find_access(), project)
    options = pushing.PushOptions(log=log, overlap=overlap, blind=blind, disputes=disputed)
    with locked(cache_home() / "push"):
        results = pushing.push(
            studio,
            benchmark.samples,
            lambda new, named: gather_evidence(benchmark.with_samples(new), named),
            options,
        )
    with studio.explaining_errors():
        if results and not studio.is_guarded:
            notice(
                "On this server anyone can overwrite anyone's verdict, so pull often. docs/auditing.md says how to guard it."
            )
    if as_json:
        print_json(results)
    elif results:
        rows = [(each.task, each.added, each.already_there, each.outdated, each.url) for each in results]
        note = "Give auditors these links, which lead to the queue. The most doubtful samples come first."
        print_table(("Task", "Added", "Already there", "Outdated", "Audit at"), rows, note=note)
    else:
        say("No sample is disputed." if disputed else _ALL_SETTLED)


def pull(
    workspace: opt.Workspace,
    names: opt.Samples,
    log: Log,
    kind: Annotated[
        AuditorKind | None,
        Option(help="Whether people or a model gave the verdicts. Default: as the log has it, else human."),
    ] = None,
    auditor: Annotated[
        list[str] | None, Option(help="The account that --kind is about; repeats. Default: all.")
    ] = None,
    project: Project = "arb",
    as_json: opt.AsJson = False,
) -> None:
    """Bring the log into line with Label Studio's verdicts.

    Example: arb audit pull work/proven.jsonl --log work/verdicts.jsonl
    """
    from curation.audit import pulling
    from curation.audit.added_gold import gold_checker
    from curation.audit.server import find_access
    from curation.audit.studio import Studio

    if auditor and not kind:
        raise UsageError("--auditor needs --kind")
    refuse_frozen(log)
    benchmark = workspace.open(names, offline=True)
    samples = benchmark.samples
    kinds = pulling.KindChoice(kind, auditor or ())
    pulled = pulling.pull(Studio(find_access(), project), samples, log, kinds, gold_checker(benchmark))
    outdated = pulled.outdated(samples)
    counts = {
        "on_server": sum(not verdict.refused for verdict in pulled.verdicts),
        "added": sum(not line.withdrawn for line in pulled.logged),
        "withdrawn": sum(line.withdrawn and not line.refused for line in pulled.logged),
        "outdated": len(outdated),
        "skips": pulled.skipped,
        "rejected": len(pulled.rejected),
    }
    print_fields(counts, as_json=as_json)
    for line in pulled.logged:
        if line.overwrote and not line.withdrawn:
            notice(f"{line.auditor} overwrote the verdict of {line.overwrote} on {line.sample_id}.")
    if pulled.vanished:
        notice(
            f"{pulled.vanished} verdicts were deleted on the server. They still count, since anyone may have done that."
        )
    if outdated:
        ids = some(dict.fromkeys(verdict.sample_id for verdict in outdated))
        notice(f"{len(outdated)} verdicts do not count, since their candidates have changed: {ids}")
    if pulled.rejected:
        fix = (
            "The rest is in the log. Mend these on the server; a verdict counts as that of whoever mends it."
        )
        raise DataError("rejected " + "\nrejected ".join(pulled.rejected[:_MAX_PROBLEMS]), fix=fix)


def pool(
    workspace: opt.ParallelWorkspace,
    version: opt.VersionName,
    out: Annotated[
        Path | None, Option(help="The samples to write. Default: work/VERSION/pool.jsonl.")
    ] = None,
    depth: Annotated[int, Option(min=1, max=20, help="How many of each system's first files to take.")] = 5,
    as_json: opt.AsJson = False,
) -> None:
    """Gather the files that systems rank highly and nobody has judged, as work for an audit.

    Example: arb audit pool v1
    """
    from curation.audit import pool as pooling
    from curation.core.jsonl import write_jsonl
    from curation.opening import open_version

    place = opt.version(version, workspace.root)
    out = out or place.folder("work") / "pool.jsonl"
    check_outputs(out)
    benchmark = open_version(place, workspace.finder, workspace.workers)
    runs = pooling.systems_to_pool(benchmark)
    pooled = pooling.pool(benchmark, runs, depth)
    write_jsonl(out, (sample.row for sample in pooled))
    counts = {
        "systems": len(runs),
        "samples": len(pooled),
        "files": sum(len(each.pooled_files) for each in pooled),
    }
    print_fields({**counts, "out": out}, as_json=as_json)
    if pooled and not as_json:
        say(
            f"Audit {out} like any candidates. Then give it to `arb freeze`, with --parent {place.name} and the log."
        )


def export(
    names: opt.Samples,
    out: Annotated[Path, Option(help="The CSV to write.")],
    log: Annotated[Path | None, Option("--log", help="Leave out what this log has settled.")] = None,
    force: Annotated[bool, Option("--force", help="Overwrite a sheet that holds verdicts.")] = False,
    root: opt.Root = Path(),
) -> None:
    """Write candidates as a sheet to fill in.

    Example: arb audit export v1 --out work/sheet.csv
    """
    from curation.audit.decisions import decide, most_doubtful_first
    from curation.audit.sheet import export_sheet
    from curation.audit.verdicts import read_log_so_far

    decisions = decide(opt.samples(names, root), read_log_so_far(log))
    check_outputs(out)
    samples = [each.sample for each in most_doubtful_first(decisions) if not each.by_auditors.is_settled]
    if not samples:
        say(f"{_ALL_SETTLED} No sheet was written.")
        return
    export_sheet(samples, out, force=force)
    say(f"Wrote {len(samples)} rows to {out}, the most doubtful first. Only `verdict` must be filled in.")
    print_table(("Verdict", "Give it when"), verdict_meanings().items())
    say("If only the gold is wrong, say valid, and put the right paths into `corrected_gold`.")
    if any(sample.pooled_files for sample in samples):
        say(
            "Copy those of `pooled_files` that the task needs into `more_gold`, and those that would help into `supporting`."
        )
    say("`reason` and `notes` take any text, and `keep` may stay empty.")
    for task in dict.fromkeys(sample.task for sample in samples):
        say(f"Gold for {task.name}: {task.gold_description}")
    say("`git diff` shows a row's change when it is given the row's `commits`. Leave `digest` as it is.")
    say("If a model fills the sheet in, import it with --kind model.")


def import_(
    workspace: opt.Workspace,
    names: opt.Samples,
    sheet: Annotated[Path, Argument(help="The filled-in CSV.")],
    log: Log,
    auditor: Annotated[str | None, Option(help="Who filled it in. Default: your user name.")] = None,
    kind: Kind = AuditorKind.HUMAN,
    adjudicate: Annotated[bool, Option("--adjudicate", help="These verdicts settle disagreements.")] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Append a sheet's verdicts to the log.

    Example: arb audit import v1 work/sheet.csv --log work/verdicts.jsonl --auditor ada
    """
    import getpass

    from curation.audit.added_gold import gold_checker
    from curation.audit.sheet import SheetAuthor, import_sheet
    from curation.audit.verdicts import append_to_log

    refuse_frozen(log)
    author = SheetAuthor(name=auditor or getpass.getuser(), kind=kind, adjudicates=adjudicate)
    benchmark = workspace.open(names, offline=True)
    verdicts = import_sheet(benchmark.samples, sheet, author, gold_checker(benchmark))
    added = append_to_log(log, verdicts)
    print_fields({"in_sheet": len(verdicts), "added": len(added)}, as_json=as_json)
    if not verdicts:
        notice(f"No row of {sheet} has a verdict. Fill in that column, save, and import again.")
    elif not as_json:
        command = shlex.join(
            [
                "arb",
                "audit",
                "status",
                *(str(place_of(name, workspace.root)) for name in names),
                "--log",
                str(log),
            ]
        )
        if kind is AuditorKind.HUMAN:
            say(
                f"They count as the verdicts of a person, {author.name}. If a model gave them, import with --kind model."
            )
        say(f"To see where the audit stands: {command}")
