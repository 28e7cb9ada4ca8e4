"""Running retrievers, scoring other people's rankings, and comparing runs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import print_json, print_table, print_tables, say
from curation.core.errors import UsageError
from curation.core.progress import hide_progress
from curation.workspace.guard import check_outputs

if TYPE_CHECKING:
    from curation.collections.graded import Figures, GradedSummary
    from curation.scoring.run import Run
    from curation.scoring.system import System

# The metric that each column of `eval-graded` shows.
_GRADED_COLUMNS = {
    "nDCG@10": "nDCG@10",
    "MAP@10": "MAP@10",
    "Recall@10": "Recall@10",
    "MRR@10": "MRR@10",
    "Negative first": "hard_negative_first",
}


@dataclass(frozen=True)
class RetrieverChoice:
    """The retriever that a command runs."""

    retriever: Annotated[
        str,
        Argument(
            help='A name such as hybrid, bm25, lexical or repomap; name(setting=value); tool("FILE.toml"); '
            "or module:function, which takes a request and returns paths."
        ),
    ]
    name: Annotated[str, Option(help="Its name on a leaderboard.")] = ""
    timeout: Annotated[
        float | None, Option(min=0.001, help="Seconds for one answer of a tool or a plug-in.")
    ] = None
    fresh: Annotated[bool, Option("--fresh", help="Do not go on from an interrupted run.")] = False
    no_sandbox: opt.NoSandbox = False

    def system(self) -> "System":
        from curation.retrieval.registry import parse_retriever
        from curation.retrieval.retrievers.tool import Tool
        from curation.scoring.system import System

        retriever = parse_retriever(self.retriever)
        timeout = self.timeout
        if isinstance(retriever, Tool):
            retriever = retriever.limited(timeout, sandbox=not self.no_sandbox)
            # Its time limit leaves out the index step, which has its own.
            timeout = None
        return System(retriever, name=self.name, timeout=timeout, spec=self.retriever)

    def run(self, flags: opt.Evaluation, workspace: opt.Workspace, *, with_confidence: bool = False) -> "Run":
        system = replace(
            self.system(), candidate_filter=flags.candidate_filter.value, with_confidence=with_confidence
        )
        with hide_progress(flags.no_progress):
            benchmark = flags.narrow(flags.open(workspace))
            [run] = benchmark.run([system], allow_skips=flags.allow_skips, resume=not self.fresh)
        run.require_an_answer()
        return run


def eval_(chosen: RetrieverChoice, flags: opt.Evaluation, workspace: opt.ClusterWorkspace) -> None:
    """Run and score any retriever or outside tool.

    Example: arb eval bm25 v1 --out work/bm25_summary.json
    """
    from curation.scoring.run import details_path

    run = chosen.run(flags, workspace)
    run.write(flags.out, flags.details)
    print_run(run, as_json=flags.as_json)
    if flags.out and not flags.as_json:
        say(f"Saved {flags.out}, and each sample's result in {flags.details or details_path(flags.out)}")
    elif not flags.as_json and not flags.details:
        say("Nothing was saved. Pass --out NAME_summary.json to keep a run, and give two to `arb compare`.")


def print_run(run: "Run", *, as_json: bool) -> None:
    from curation.reports.run_table import run_notes, run_table

    if as_json:
        print_json(run.summary())
        return
    print_tables([run_table(run)])
    for note in run_notes(run):
        say(note)


def score(
    flags: opt.Scoring,
    workspace: opt.Workspace,
    run: Annotated[Path, Argument(help="JSONL with sample_id and ranked_files, or a TREC run.")],
    name: Annotated[str | None, Option(help="Its name on a leaderboard. Default: the file's.")] = None,
) -> None:
    """Score rankings that another system made.

    Example: arb score eval/v1/bm25_details.jsonl v1 --out work/mine_summary.json
    """
    from curation.scoring.outside import read_outside_run

    rankings = read_outside_run(run)
    whole = flags.open(workspace, offline=True)
    rankings = rankings.about(whole.samples, run)
    benchmark = flags.narrow(whole)
    # An answer to a sample that was left out on purpose is not an unknown id.
    rankings = rankings.without({each.id for each in whole.samples} - {each.id for each in benchmark.samples})
    name = name or run.stem.removesuffix("_details")
    scored = benchmark.score(rankings, name=name, candidate_filter=flags.candidate_filter.value)
    scored.require_an_answer()
    scored.write(flags.out, flags.details)
    print_run(scored, as_json=flags.as_json)


def compare(
    runs: Annotated[list[Path], Argument(help="Two or more summaries or details files.")],
    metric: Annotated[list[str] | None, Option(help="Repeats. Default: MRR and Recall@10.")] = None,
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Of two runs, NEW and then OLD: exit 1 if the first is worse.")
    ] = False,
    as_json: opt.AsJson = False,
) -> None:
    """Test whether runs really differ: paired, by pull request, with Holm's correction.

    Example: arb compare eval/v1/bm25_summary.json eval/v1/lexical_summary.json
    """
    from curation.reports.run_table import comparison_table
    from curation.scoring import statistics
    from curation.scoring.run import read_run

    loaded = [read_run(path) for path in runs]
    names = [run.label for run in loaded]
    if len(set(names)) < len(names):
        names = [str(path) for path in runs]
    runs_by_name = dict(zip(names, loaded, strict=True))
    if len(runs_by_name) < 2:
        raise UsageError("give two or more different runs")
    if fail_if_worse and len(runs) != 2:
        raise UsageError("--fail-if-worse takes two runs: the new one, and then the old")
    rows = statistics.compare(runs_by_name, metric or ["MRR", "Recall@10"])
    if as_json:
        print_json(rows)
    else:
        print_tables([comparison_table(rows, runs_by_name)])
    if fail_if_worse:
        statistics.require_no_worse(rows)


@dataclass(frozen=True)
class SelectiveOutputs:
    """The further files of an evaluation of abstention."""

    sweep: Annotated[
        Path | None, Option(help="Every threshold's figures (JSONL). Default: beside the summary.")
    ] = None
    report: Annotated[Path | None, Option(help="The report (Markdown). Default: beside the summary.")] = None

    def write_and_print(self, run: "Run", out: Path, details: Path | None, *, as_json: bool) -> None:
        from curation.reports.selective import SelectiveFiles, write_selective

        summary, tables = write_selective(run, SelectiveFiles.beside(out, details, self.sweep, self.report))
        if as_json:
            print_json(summary)
        else:
            print_tables(tables)


def eval_selective(
    chosen: RetrieverChoice, outputs: SelectiveOutputs, flags: opt.Evaluation, workspace: opt.ClusterWorkspace
) -> None:
    """Find out whether any retriever knows when to abstain.

    Example: arb eval-selective hybrid work/mixed.jsonl --out work/hybrid_selective_summary.json
    """
    if not flags.out:
        raise UsageError("give --out, beside which the other files are written")
    run = chosen.run(flags, workspace, with_confidence=True)
    outputs.write_and_print(run, flags.out, flags.details, as_json=flags.as_json)


def eval_graded(
    place: Annotated[str, Argument(metavar="DIR", help="A CoREB or BEIR folder, or CoREB's id on the Hub.")],
    retriever: Annotated[str, Option(help='Such as bm25 or rerank(embedding("MODEL")).')] = "bm25",
    out: opt.Out = None,
    task: Annotated[list[str] | None, Option(help="text2code, code2code or code2text; repeats.")] = None,
    split: Annotated[
        str | None, Option(help="CoREB's release or BEIR's split. Default: release_v2603, test.")
    ] = None,
    run_out: Annotated[Path | None, Option(help="A folder for the rankings, as <task>.trec.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Run a text retriever on a collection with graded relevance.

    Example: arb eval-graded coreb/release_v2603 --retriever bm25 --out work/coreb.json
    """
    from curation.collections import graded
    from curation.collections.reading import read_collections
    from curation.core.files import write_file
    from curation.core.jsonl import write_json
    from curation.core.records import to_json
    from curation.retrieval.registry import parse_retriever
    from curation.scoring.trec import run_lines

    ranker = parse_retriever(retriever)
    reports = {}
    collections = read_collections(place, split, task)
    check_outputs(out, run_out)
    for collection in collections:
        rankings = graded.retrieve(collection, ranker)
        reports[collection.task] = graded.report(collection, rankings)
        if run_out:
            lines = (f"{line}\n" for line in run_lines(rankings, ranker.label))
            write_file(run_out / f"{collection.task}.trec", "".join(lines))
    summary = graded.GradedSummary(schema_version=1, model=ranker.label, tasks=reports)
    if out:
        write_json(out, to_json(summary))
    if as_json:
        print_json(summary)
    else:
        _print_graded(summary)


def _print_graded(summary: "GradedSummary") -> None:
    def row(name: str, figures: "Figures") -> list[object]:
        means = [figures.metrics.get(metric) for metric in _GRADED_COLUMNS.values()]
        return [name, figures.queries, *means]

    rows = []
    for task, report in summary.tasks.items():
        rows.append(row(task, report))
        for subtask, figures in report.subtasks.items():
            rows.append(row(f"  {subtask}", figures))
    note = ""
    zeros = sum(report.queries_without_positive for report in summary.tasks.values())
    if zeros:
        note = f"{zeros} queries have no positive and count as zeros; the JSON also has means without them."
    print_table(("Task", "Queries", *_GRADED_COLUMNS), rows, summary.model, note)
