"""Scoring other people's rankings, comparing runs, and graded collections."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.evaluating import print_run
from curation.cli.output import print_json, print_table, say
from curation.core.errors import DataError, UsageError, some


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
    repos_dir: opt.ReposDir = None,
    as_json: opt.AsJson = False,
) -> None:
    """Score rankings that another system made.

    Example: arb score eval/v1/bm25_details.jsonl --derived benchmark/v1 --out work/mine_summary.json
    """
    from curation.corpus.opening import corpus_for, open_corpus
    from curation.repos.finder import RepoFinder
    from curation.samples.choosing import narrow
    from curation.scoring.outside import read_outside_run, score_outside_run
    from curation.scoring.run import details_path
    from curation.workspace.version import version_of

    opt.refuse_frozen(out, details)
    if run.resolve() in [path.resolve() for path in (out, details or (out and details_path(out))) if path]:
        raise UsageError("the results would overwrite the run", path=run, fix="Name another --out.")
    rankings, everything = read_outside_run(run), opt.chosen_samples([derived])
    if rankings.answers.keys().isdisjoint(sample.id for sample in everything):
        raise DataError(
            f"ranks none of the samples in {derived}", path=run, fix=f"Its ids are {some(rankings.answers)}."
        )
    samples = narrow(everything, derived, split=split, after=after)
    for id_ in {sample.id for sample in everything} - {sample.id for sample in samples}:
        rankings.answers.pop(id_, None)
    at_hand = (
        open_corpus(corpus)
        if corpus
        else corpus_for(version_of(derived), RepoFinder.configured(repos_dir), offline=True)
    )
    scored = score_outside_run(
        rankings, samples, at_hand, name or run.stem.removesuffix("_details"), candidate_filter.value
    )
    scored.about.update({key: value for key, value in (("after", after), ("split", split)) if value})
    scored.write(out, details)
    print_run(scored, as_json=as_json)
    if not as_json:
        for problem, ids in scored.about["problems"].items():
            if ids:
                say(f"{problem.replace('_', ' ')}: {len(ids)} ({some(ids)})")
        if cutoff := scored.about["mrr_cutoff"]:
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

    read = [read_run(path) for path in runs]
    labels = [run.label for run in read]
    named = dict(zip(labels if len(set(labels)) == len(labels) else map(str, runs), read, strict=True))
    if len(named) < 2:
        raise UsageError("give two or more different runs")
    rows = statistics.compare(named, metric or ["MRR", "Recall@10"])
    if as_json:
        return print_json(rows)
    keys = ("a", "b", "metric", "difference", "interval", "p_holm", "significant")
    note = f"{rows[0]['samples']} samples from {rows[0]['pull_requests']} pull requests."
    cells = [[row[key] for key in keys] for row in rows]
    return print_table(("A", "B", "Metric", "A - B", "95% interval", "p (Holm)", "Real"), cells, note=note)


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
    from curation.core.files import write_file
    from curation.core.jsonl import write_json
    from curation.retrieval.registry import parse_retriever
    from curation.scoring import graded
    from curation.scoring.collections import read_collections
    from curation.scoring.trec import run_lines

    opt.refuse_frozen(out, run_out)
    ranker, tasks = parse_retriever(retriever), {}
    for collection in read_collections(place, split, task):
        rankings = graded.retrieve(collection, ranker)
        tasks[collection.task] = graded.report(collection, rankings)
        if run_out:
            lines = (f"{line}\n" for line in run_lines(rankings, ranker.label))
            write_file(run_out / f"{collection.task}.trec", "".join(lines))
    summary = {"schema_version": 1, "model": ranker.label, "tasks": tasks}
    if out:
        write_json(out, summary)
    if as_json:
        return print_json(summary)
    keys = ("nDCG@10", "MAP@10", "Recall@10", "MRR@10", "hard_negative_first")
    parts = [
        (name, its)
        for task_, whole in tasks.items()
        for name, its in [(task_, whole), *((f"  {n}", s) for n, s in whole["subtasks"].items())]
    ]
    zeros = sum(its["queries_without_positive"] for its in tasks.values())
    note = (
        f"{zeros} queries have no positive and count as zeros; the JSON also has means without them."
        * bool(zeros)
    )
    rows = [(name, its["queries"], *map(its["metrics"].get, keys)) for name, its in parts]
    return print_table(("Task", "Queries", *keys[:4], "Negative first"), rows, ranker.label, note)
