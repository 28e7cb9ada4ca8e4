"""Scoring other people's rankings, comparing runs, and graded collections."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.evaluating import print_run
from curation.cli.output import print_json, print_table, say
from curation.core.errors import DataError, UsageError, some
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import version_of

if TYPE_CHECKING:
    from curation.collections.graded import Figures, GradedSummary
    from curation.scoring.run import Run

# The metric that each column of `eval-graded` shows.
_GRADED_COLUMNS = {
    "nDCG@10": "nDCG@10",
    "MAP@10": "MAP@10",
    "Recall@10": "Recall@10",
    "MRR@10": "MRR@10",
    "Negative first": "hard_negative_first",
}


def score(
    run: Annotated[Path, Argument(help="JSONL with sample_id and ranked_files, or a TREC run.")],
    derived: Annotated[Path, Option(help="The version's folder, or a sample file.")],
    out: opt.Out = None,
    details: opt.Details = None,
    name: Annotated[str | None, Option(help="Its name on a leaderboard. Default: the file's.")] = None,
    corpus: opt.CorpusDir = None,
    candidate_filter: opt.CandidateFilter = opt.Filter.all_files,
    after: opt.After = None,
    split: opt.Split = None,
    slice: opt.Slice = None,
    protocol: opt.Protocol = "published",
    config: opt.Config = None,
    repos_dir: opt.ReposDir = None,
    as_json: opt.AsJson = False,
) -> None:
    """Score rankings that another system made.

    Example: arb score eval/v1/bm25_details.jsonl --derived benchmark/v1 --out work/mine_summary.json
    """
    from curation.audit.keep_lists import load_kept
    from curation.corpus.opening import corpus_for, open_corpus
    from curation.repos.finder import RepoFinder
    from curation.samples.choosing import narrow
    from curation.samples.frozen import provenance_at
    from curation.samples.repo_roles import roles_by_repo
    from curation.scoring.outside import read_outside_run, score_outside_run
    from curation.scoring.rules import Rules
    from curation.scoring.tagging import Tagger

    refuse_frozen(out, details)
    _refuse_overwriting(run, out, details)
    rankings = read_outside_run(run)
    all_samples = load_kept([derived])
    all_ids = {sample.id for sample in all_samples}
    if all_ids.isdisjoint(rankings.answers):
        cause = f"ranks none of the samples in {derived}"
        raise DataError(cause, path=run, fix=f"Its ids are {some(rankings.answers)}.")
    samples = narrow(all_samples, derived, split=split, after=after)
    version = version_of(derived)
    finder = RepoFinder.configured(repos_dir).for_version(version)
    snapshots = open_corpus(corpus) if corpus else corpus_for(version, finder, offline=True)
    provenance = provenance_at(derived)
    rules = Rules(protocol, roles_by_repo(samples, provenance, finder, config))
    tagger = Tagger(corpus=snapshots, finder=finder, roles=rules.roles, frozen=provenance.shortcuts or {})
    samples = tagger.sliced(samples, slice)
    # An answer to a sample that was left out on purpose is not an unknown id.
    rankings = rankings.without(all_ids - {sample.id for sample in samples})
    name = name or run.stem.removesuffix("_details")
    scored = score_outside_run(
        rankings,
        samples,
        snapshots,
        name=name,
        candidate_filter=candidate_filter.value,
        rules=rules,
        finder=finder,
    )
    scored = scored.narrowed_by(split=split, after=after, slice=slice)
    scored.write(out, details)
    print_run(scored, as_json=as_json)
    if not as_json:
        _print_problems(scored)


def _refuse_overwriting(run: Path, out: Path | None, details: Path | None) -> None:
    from curation.scoring.run import details_path

    if out and not details:
        details = details_path(out)
    if any(output.resolve() == run.resolve() for output in (out, details) if output):
        raise UsageError("the results would overwrite the run", path=run, fix="Name another --out.")


def _print_problems(run: "Run") -> None:
    for problem, ids in run.about["problems"].items():
        # `print_run` has listed the wrong paths themselves.
        if ids and problem != "paths_not_in_snapshot":
            say(f"{problem.replace('_', ' ')}: {len(ids)} ({some(ids)})")
    cutoff = run.about["mrr_cutoff"]
    if cutoff:
        say(f"The run stops at {cutoff} files, so its MRR is MRR@{cutoff}: a lower bound.")


def compare(
    runs: Annotated[list[Path], Argument(help="Two or more summaries or details files.")],
    metric: Annotated[list[str] | None, Option(help="Repeats. Default: MRR and Recall@10.")] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Test whether runs really differ: paired, by pull request, with Holm's correction.

    Example: arb compare eval/v1/bm25_summary.json eval/v1/lexical_summary.json
    """
    from curation.scoring import statistics
    from curation.scoring.run import read_run

    loaded = [read_run(path) for path in runs]
    names = [run.label for run in loaded]
    if len(set(names)) < len(names):
        names = [str(path) for path in runs]
    runs_by_name = dict(zip(names, loaded, strict=True))
    if len(runs_by_name) < 2:
        raise UsageError("give two or more different runs")
    rows = statistics.compare(runs_by_name, metric or ["MRR", "Recall@10"])
    if as_json:
        print_json(rows)
        return
    cells = [
        (
            row["a"],
            row["b"],
            row["metric"],
            row["difference"],
            row["interval"],
            row["p_holm"],
            row["significant"],
        )
        for row in rows
    ]
    note = (
        f"{rows[0]['samples']} samples from {rows[0]['pull_requests']} pull requests.\n"
        "p is how often chance alone gives such a gap, corrected for the number of rows. "
        f"Real means p is under {statistics.SIGNIFICANCE_LEVEL}."
    )
    print_table(("A", "B", "Metric", "A - B", "95% interval", "p (Holm)", "Real"), cells, note=note)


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

    refuse_frozen(out, run_out)
    ranker = parse_retriever(retriever)
    reports = {}
    for collection in read_collections(place, split, task):
        rankings = graded.retrieve(collection, ranker)
        reports[collection.task] = graded.report(collection, rankings)
        if run_out:
            lines = (f"{line}\n" for line in run_lines(rankings, ranker.label))
            write_file(run_out / f"{collection.task}.trec", "".join(lines))
    summary = graded.GradedSummary(schema_version=1, model=ranker.label, tasks=reports)
    if out:
        write_json(out, to_json(summary))
    if as_json:
        print_json(to_json(summary))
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
