"""Running and scoring retrievers: `eval`, and the original's `eval-*` commands, which share its flags."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from curation.cli import options as opt
from curation.cli.output import is_piped, print_json, print_table, say
from curation.core.errors import UsageError

if TYPE_CHECKING:
    from curation.retrieval.protocol import Retriever
    from curation.samples.sample import Sample
    from curation.scoring.run import Run

_HEADLINE = {
    "R@5": "Recall@5",
    "R@10": "Recall@10",
    "R@20": "Recall@20",
    "MRR": "MRR",
    "Gold@8k": "gold_coverage@8k",
}


class Ranker(StrEnum):
    lexical = "lexical"
    bm25 = "bm25"


@dataclass(frozen=True)
class Evaluation:
    """The flags of every evaluation."""

    samples: opt.OptionalFiles = None
    derived: opt.Derived = None
    corpus: opt.CorpusDir = None
    out: opt.Out = None
    details: opt.Details = None
    candidate_filter: opt.CandidateFilter = opt.Filter.all_files
    keep_list: opt.KeepList = None
    no_keep_list: opt.NoKeepList = False
    limit_samples: opt.LimitSamples = None
    after: opt.After = None
    split: opt.Split = None
    allow_skips: opt.AllowSkips = False
    repos_dir: opt.ReposDir = None
    remote_base: opt.RemoteBase = None
    jobs: opt.Jobs = None
    scheduler: opt.Scheduler = None
    no_progress: opt.NoProgress = False
    as_json: opt.AsJson = False

    @property
    def places(self) -> list[Path]:
        return opt.sample_places(self.samples, self.derived)

    def chosen(self) -> list["Sample"]:
        from curation.samples.choosing import narrow

        samples = opt.chosen_samples(self.places, None if self.no_keep_list else self.keep_list)
        return narrow(samples, self.places[0], split=self.split, after=self.after)[: self.limit_samples]

    def run(
        self,
        retriever: "Retriever",
        *,
        name: str = "",
        original: bool = True,
        samples: "list[Sample] | None" = None,
    ) -> None:
        """The original's commands print JSON when piped, and keep its default folders."""
        from curation.core.progress import hide_progress
        from curation.corpus.opening import corpus_for, is_corpus, open_corpus
        from curation.repos.finder import RepoFinder
        from curation.scoring.evaluate import System, evaluate
        from curation.scoring.run import SUMMARY_SUFFIX
        from curation.workspace.version import version_of

        opt.refuse_frozen(self.out, self.details)
        samples, version = samples or self.chosen(), version_of(self.places[0])
        finder = RepoFinder.configured(self.repos_dir, self.remote_base).for_version(version)
        usual = Path("data/corpus/v0")
        folder = self.corpus or (usual if original and not version and is_corpus(usual) else None)
        corpus = open_corpus(folder) if folder else corpus_for(version, finder)
        system = System(retriever, self.candidate_filter.value, name)
        with opt.workers(self.jobs, self.scheduler) as workers, hide_progress(self.no_progress):
            [run] = evaluate(
                [system], samples, corpus, workers=workers, finder=finder, allow_skips=self.allow_skips
            )
        chosen_by = {
            "keep_list": not self.no_keep_list and self.keep_list,
            "after": self.after,
            "split": self.split,
        }
        run.about.update({key: str(value) for key, value in chosen_by.items() if value})
        out = self.out or (Path("data/eval/v0", system.file_stem + SUMMARY_SUFFIX) if original else None)
        run.write(out, self.details)
        print_run(run, as_json=self.as_json or (original and is_piped()))


def print_run(run: "Run", *, as_json: bool) -> None:
    if as_json:
        return print_json(run.summary())
    rows = [
        (task, means["samples"], *map(means.get, _HEADLINE.values())) for task, means in run.metrics.items()
    ]
    print_table(("Task", "Samples", *_HEADLINE), rows, f"{run.label} ({run.about['candidate_filter']})")
    for reason, count in run.skipped.items():
        say(f"Skipped {count}: {reason}")
    return None


def with_evaluation_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's first parameter, an Evaluation, into the flags that it stands for."""

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        command(Evaluation(**{field.name: values.pop(field.name) for field in fields(Evaluation)}), **values)

    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [*own, *inspect.signature(Evaluation).parameters.values()]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


@with_evaluation_flags
def eval_(
    evaluation: Evaluation,
    retriever: Annotated[str, Argument(help="A name, name(setting=value), or module:attribute.")],
    name: Annotated[str, Option(help="Its name on a leaderboard.")] = "",
) -> None:
    """Run and score any retriever.

    Example: arb eval bm25 --derived benchmark/v1 --out work/bm25_summary.json
    """
    from curation.retrieval.registry import parse_retriever

    evaluation.run(parse_retriever(retriever), name=name, original=False)


@with_evaluation_flags
def eval_baseline(
    evaluation: Evaluation, ranker: Annotated[Ranker, Option(help="The baseline.")] = Ranker.lexical
) -> None:
    """Score the lexical or the BM25 baseline.

    Example: arb eval-baseline --derived benchmark/v1 --ranker bm25 --out work/bm25_summary.json
    """
    from curation.retrieval.registry import parse_retriever

    evaluation.run(parse_retriever(ranker.value))


@with_evaluation_flags
def eval_repomap(
    evaluation: Evaluation,
    query_weight: Annotated[float, Option(help="Weight of the query match.")] = 0.65,
    pagerank_weight: Annotated[float, Option(help="Weight of PageRank.")] = 0.25,
    affinity_weight: Annotated[float, Option(help="Weight of affinity.")] = 0.10,
    max_symbol_refs_per_file: Annotated[int, Option(min=0, help="The most symbol edges from one file.")] = 80,
) -> None:
    """Score the Aider-style RepoMap baseline.

    Example: arb eval-repomap --derived benchmark/v1 --out work/repomap_summary.json
    """
    from curation.retrieval.retrievers.repomap import RepoMap

    evaluation.run(RepoMap(query_weight, pagerank_weight, affinity_weight, max_symbol_refs_per_file))


@with_evaluation_flags
def eval_grep(
    evaluation: Evaluation, pattern_mode: Annotated[str, Option(help="strict or expanded.")] = "strict"
) -> None:
    """Score keyword search for what the query spells out.

    Example: arb eval-grep --derived benchmark/v1 --out work/grep_summary.json
    """
    from curation.retrieval.retrievers.grep import Grep

    evaluation.run(Grep(pattern_mode))


@with_evaluation_flags
def eval_embedding(
    evaluation: Evaluation,
    model: Annotated[str, Option(help="A sentence-transformers model, openai:NAME or gemini:NAME.")],
    version: Annotated[
        str | None, Option(help="Take samples from, and write results to, data/*/VERSION.")
    ] = None,
    model_label: Annotated[str, Option(help="Its name on a leaderboard.")] = "",
    cache: Annotated[Path | None, Option(help="The folder of embeddings. Default: under ARB_CACHE.")] = None,
    batch_size: Annotated[int, Option(min=1, help="Chunks embedded together.")] = 32,
    query_batch_size: Annotated[int, Option(min=0, help="Queries embedded together. Default: the same.")] = 0,
    device: Annotated[str, Option(help="Such as cpu, cuda or mps.")] = "",
    query_prefix: Annotated[str, Option(help="Replaces the model's own query prompt.")] = "",
    passage_prefix: Annotated[str, Option(help="Replaces the model's own document prompt.")] = "",
    no_normalize: Annotated[bool, Option("--no-normalize", help="Rank by the raw dot product.")] = False,
    resume_details: Annotated[
        bool, Option("--resume-details", help="Always so: nothing is embedded twice.")
    ] = False,
    trust_remote_code: Annotated[
        bool, Option("--trust-remote-code", help="Run the model's own code.")
    ] = False,
    shard_count: Annotated[int, Option(min=1, help="Split the samples into this many parts.")] = 1,
    shard_index: Annotated[int, Option(min=0, help="Score this part, counted from 0.")] = 0,
) -> None:
    """Score an embedding model, local or behind an API.

    Example: arb eval-embedding --model sentence-transformers/all-MiniLM-L6-v2 --version v1
    """
    from curation.retrieval.retrievers.embedding import Embedding
    from curation.scoring.evaluate import System
    from curation.scoring.run import SUMMARY_SUFFIX
    from curation.workspace.version import Version

    prefixes, batches = (query_prefix, passage_prefix), (batch_size, query_batch_size)
    retriever = Embedding(
        model, *prefixes, not no_normalize, *batches, device, trust_remote_code, str(cache or "")
    )
    place = Version.at("data", version or "v0_1")
    stem = System(retriever, evaluation.candidate_filter.value, model_label).file_stem
    out = place.eval / (stem + f"_shard{shard_index}" * (shard_count > 1) + SUMMARY_SUFFIX)
    evaluation = replace(evaluation, derived=evaluation.derived or place.benchmark, out=evaluation.out or out)
    samples = evaluation.chosen()[shard_index::shard_count]
    if shard_index >= shard_count or not samples:
        raise UsageError(f"shard {shard_index} of {shard_count} holds no sample")
    evaluation.run(retriever, name=model_label, samples=samples)
