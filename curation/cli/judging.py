"""`arb audit`: a model as judge, spot checks, and where an audit stands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from curation.audit.terms import DEFAULT_MIN_PRECISION
from curation.cli import options as opt
from curation.cli.auditing import Log
from curation.cli.output import print_fields, print_json, print_table, print_tables, say
from curation.core.errors import DataError, UsageError
from curation.core.progress import notice
from curation.workspace.guard import check_outputs, refuse_frozen

if TYPE_CHECKING:
    from curation.audit.agreement import AuditStatus
    from curation.workspace.manifest import SpotCheck

_MAX_PROBLEMS = 10


def judge(
    workspace: opt.ParallelWorkspace,
    names: opt.Samples,
    log: Log,
    model: Annotated[str | None, Option(help="A chat model at OPENAI_BASE_URL.")] = None,
    command: Annotated[
        str | None, Option(help="A shell command. It reads JSON, and prints JSON with at least `verdict`.")
    ] = None,
    at_once: Annotated[int, Option(min=1, max=64, help="How many samples are asked about at a time.")] = 4,
    timeout: Annotated[float, Option(min=1, help="Seconds for one answer.")] = 300,
    as_json: opt.AsJson = False,
) -> None:
    """Log a model's verdict on each candidate. An auditor's outranks it.

    Example: arb audit judge work/queue.jsonl --log work/verdicts.jsonl --model gpt-5
    """
    from curation.audit.judging import ChatJudge, CommandJudge, Judge, judge_samples
    from curation.core.api_client import Chat, Endpoint

    asked: Judge
    if model and not command:
        asked = ChatJudge(Chat(Endpoint.from_environment("OPENAI", timeout), model))
    elif command and not model:
        asked = CommandJudge(command, timeout)
    else:
        raise UsageError("give either --model or --command")
    benchmark = workspace.open(names)
    check_outputs(log)
    refuse_frozen(log)
    judged = judge_samples(benchmark, asked, log, at_once)
    counts = {"judge": asked.name, "judged": judged.verdicts.total(), "judged_before": judged.before}
    cost = {"failed": len(judged.failed), "tokens": judged.tokens, "seconds": judged.seconds}
    print_fields({**counts, "verdicts": dict(judged.verdicts.most_common()), **cost}, as_json=as_json)
    for sample_id, cause in list(judged.failed.items())[:_MAX_PROBLEMS]:
        notice(f"No verdict on {sample_id}: {cause}")
    if judged.failed and not judged.verdicts and not judged.before:
        raise DataError("the judge gave no verdict that can be used")
    if not as_json:
        say(
            "To count its errors, draw a sample for people to read, with `arb audit spot-check` and this --log."
        )


def spot_check(
    names: opt.Samples,
    out: Annotated[Path, Option(help="The drawn candidates to write; the plan goes beside them.")],
    log: Annotated[
        Path | None,
        Option("--log", help="The log with a judge's verdicts. Less is then drawn of what it doubts."),
    ] = None,
    share: Annotated[float | None, Option(min=0.001, max=1, help="The share of each task to read.")] = None,
    at_least: Annotated[
        int | None,
        Option(min=1, help="The fewest to read of each task. Default: 100, unless --share is given."),
    ] = None,
    seed: Annotated[int, Option(help="Decides the draw.")] = 0,
    root: opt.Root = Path(),
) -> None:
    """Draw a stratified sample of each task, to audit in place of all.

    Example: arb audit spot-check v1 --out work/spot.jsonl
    """
    from curation.audit.decisions import decide
    from curation.audit.spot_check import draw, write_draw
    from curation.audit.verdicts import read_log

    samples = opt.samples(names, root)
    check_outputs(out)
    decisions = decide(samples, read_log(log) if log else [])
    plan = draw(decisions, share=share, at_least=at_least, seed=seed)
    write_draw(plan, samples, out)
    rows = [
        (
            task,
            sum(len(band.members) for band in bands),
            sum(len(band.members) for band in bands if band.is_doubted),
            sum(len(band.drawn) for band in bands),
        )
        for task, bands in plan.by_task().items()
    ]
    print_table(("Task", "Candidates", "Doubted by the judge", "To read"), rows)
    say(f"Audit {out}. Then give `status` and `freeze` all the candidates, with --spot-check {out}")


def status(
    workspace: opt.ParallelWorkspace,
    names: opt.Samples,
    log: Log,
    spot_check: opt.SpotCheck = None,
    min_precision: opt.MinPrecision = DEFAULT_MIN_PRECISION,
    as_json: opt.AsJson = False,
) -> None:
    """Show an audit's progress, disputes, rejections and agreement.

    Example: arb audit status v1 --log work/verdicts.jsonl
    """
    from curation.audit import agreement
    from curation.audit.decisions import decide, gold_stood, unchosen_gold_warning
    from curation.audit.spot_check import outcome, read_plan
    from curation.audit.verdicts import read_log_so_far
    from curation.health.precision import by_hardness
    from curation.reports.tables import precision_table

    if not log.exists():
        notice(f"There is no log at {log} yet.")
    benchmark = workspace.open(names, offline=not spot_check)
    decisions = decide(benchmark.samples, read_log_so_far(log))
    if warning := unchosen_gold_warning(decisions):
        notice(warning)
    report = agreement.status(decisions)
    check = outcome(read_plan(spot_check), decisions, min_precision) if spot_check else None
    precision = {}
    if read := {sample_id for part in (check.parts if check else ()) for sample_id in part.read}:
        drawn = benchmark.with_samples([each for each in benchmark.samples if each.id in read])
        precision = by_hardness(gold_stood(decisions), drawn.tags)
    if as_json:
        print_json({**report, "spot_check": check.parts if check else [], "precision": precision})
        return
    _print_status(report)
    if check:
        _print_spot_check(check)
    if precision:
        print_tables([precision_table({"spot check": precision})])


def _print_status(report: "AuditStatus") -> None:
    from curation.audit.decisions import State

    task_rows = [(task, *counts.values()) for task, counts in report["tasks"].items()]
    print_table(("Task", *(state.title() for state in State)), task_rows)
    if report["disputed"]:
        print_table(("Disputed sample", "Verdicts"), report["disputed"].items())
    auditor_rows = [(auditor["name"], auditor["kind"], auditor["verdicts"]) for auditor in report["auditors"]]
    if auditor_rows:
        print_table(("Auditor", "Kind", "Verdicts"), auditor_rows)
    if judges := [
        (each["name"], each["prompt"], each["compared"], each["agreed"]) for each in report["judges"]
    ]:
        note = "Of the samples that auditors have settled too, and on whether they are right as they were proposed."
        print_table(("Judge", "Prompt", "Compared", "Agreed"), judges, note=note)
    tabled = ("tasks", "auditors", "disputed", "judges")
    print_fields({name: value for name, value in report.items() if name not in tabled})


def _print_spot_check(check: "SpotCheck") -> None:
    def shown(interval: tuple[float, float] | None) -> str | None:
        return "{:.0%} to {:.0%}".format(*interval) if interval else None

    bar = f"{check.min_precision:.0%}"
    if check.groups:
        headers = (
            "Repository",
            "Task",
            "Candidates",
            "Read",
            "Right",
            "Precision of the rest",
            "Admitted unread",
        )
        rows = [
            (
                each.repo,
                each.task,
                each.size,
                f"{len(each.read)} of {each.drawn}",
                each.right,
                shown(each.interval),
                len(each.admitted),
            )
            for each in check.groups
        ]
        note = f"95% intervals. A group's rest is admitted where the lower end is at least {bar}."
        print_table(headers, rows, "Spot check", note)
        return
    estimates = [
        (
            each.task,
            each.size,
            f"{len(each.read)} of {each.drawn}",
            each.right,
            len(each.admitted),
            each.interval and f"{each.estimate:.0%} ({shown(each.interval)})",
            each.more_to_read,
        )
        for each in check.tasks
    ]
    notes = [
        f"The likeliest candidates are admitted, as many as keep the precision at {bar} or more with 95% confidence."
    ]
    for each in check.tasks:
        if each.more_to_read and len(each.read) == each.drawn:
            flag = f"--at-least {each.drawn + each.more_to_read}"
            notes.append(f"{each.task}: to admit more, draw again with the same seed and {flag}.")
        elif each.more_to_read is None:
            notes.append(
                f"{each.task}: no larger draw is likely to admit more, so the rest need verdicts of their own."
            )
    columns = ("Task", "Candidates", "Read", "Right", "Admitted unread", "Precision", "More to read")
    print_table(columns, estimates, "Spot check", "\n".join(notes))
