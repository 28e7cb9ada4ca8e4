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
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import Version, version_of

if TYPE_CHECKING:
    from curation.corpus.corpus import Corpus
    from curation.repos.finder import RepoFinder
    from curation.retrieval.protocol import Retriever
    from curation.samples.sample import Sample
    from curation.scoring.run import Run

# Where the original keeps its corpus and its results, unless it is told otherwise.
_ORIGINAL_CORPUS = Path("data/corpus/v0")
_ORIGINAL_RESULTS = Path("data/eval/v0")
# The metric that each column shows.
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
class EvalOptions:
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
    slice: opt.Slice = None
    protocol: opt.Protocol = "published"
    config: opt.Config = None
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

    @property
    def keep_list_in_use(self) -> Path | None:
        return None if self.no_keep_list else self.keep_list

    @property
    def stem_suffix(self) -> str:
        """Keeps a default file name apart from that of the same system's published results."""
        suffix = "" if self.protocol == "published" else f"_{self.protocol}"
        return f"{suffix}_{self.slice}" if self.slice else suffix

    def chosen_samples(self) -> list["Sample"]:
        from curation.audit.keep_lists import load_kept
        from curation.samples.choosing import narrow

        samples = load_kept(self.places, keep_list=self.keep_list_in_use)
        samples = narrow(samples, self.places[0], split=self.split, after=self.after)
        return samples[: self.limit_samples]


def _evaluate_and_print(
    retriever: "Retriever",
    options: EvalOptions,
    *,
    name: str = "",
    like_original: bool = True,
    samples: "list[Sample] | None" = None,
    timeout: float | None = None,
    plug_in_key: str | None = None,
    resume: bool = True,
) -> None:
    """With `like_original`, keep the original's default folders, and print JSON when piped."""
    from curation.core.progress import hide_progress
    from curation.repos.finder import RepoFinder
    from curation.samples.frozen import provenance_at
    from curation.samples.repo_roles import roles_by_repo
    from curation.scoring.evaluate import System, evaluate
    from curation.scoring.protocol import Rules
    from curation.scoring.run import SUMMARY_SUFFIX
    from curation.scoring.tagging import Tagger

    # Writing refuses these too, but only once the work is done.
    refuse_frozen(options.out, options.details)
    samples = samples or options.chosen_samples()
    version = version_of(options.places[0])
    finder = RepoFinder.configured(options.repos_dir, options.remote_base).for_version(version)
    corpus = _corpus(options, version, finder, like_original=like_original)
    system = System(
        retriever,
        candidate_filter=options.candidate_filter.value,
        name=name,
        timeout=timeout,
        plug_in_key=plug_in_key,
    )
    provenance = provenance_at(options.places[0])
    rules = Rules(options.protocol, roles_by_repo(samples, provenance, finder, options.config))
    with opt.workers(options.jobs, options.scheduler) as workers, hide_progress(options.no_progress):
        tagger = Tagger(
            corpus=corpus,
            finder=finder,
            roles=rules.roles,
            frozen=provenance.shortcuts or {},
            workers=workers,
        )
        samples = tagger.sliced(samples, options.slice)
        [run] = evaluate(
            [system],
            samples,
            corpus,
            workers=workers,
            finder=finder,
            allow_skips=options.allow_skips,
            rules=rules,
            resume=resume,
        )
    run = run.narrowed_by(
        keep_list=options.keep_list_in_use, split=options.split, after=options.after, slice=options.slice
    )
    out = options.out
    if like_original and not out:
        out = _ORIGINAL_RESULTS / (system.file_stem + options.stem_suffix + SUMMARY_SUFFIX)
    run.write(out, options.details)
    print_run(run, as_json=options.as_json or (like_original and is_piped()))


def _corpus(
    options: EvalOptions, version: Version | None, finder: "RepoFinder", *, like_original: bool
) -> "Corpus":
    from curation.corpus.opening import corpus_for, is_corpus, open_corpus

    if options.corpus:
        return open_corpus(options.corpus)
    if like_original and not version and is_corpus(_ORIGINAL_CORPUS):
        return open_corpus(_ORIGINAL_CORPUS)
    return corpus_for(version, finder)


def print_run(run: "Run", *, as_json: bool) -> None:
    from curation.reports.leaderboard import coverage, extra_columns, ineligible_gold_caution
    from curation.reports.run_notes import run_notes
    from curation.scoring.run import by_task

    if as_json:
        print_json(run.summary())
        return
    columns = _HEADLINE | extra_columns(list(run.metrics.values()))
    details = by_task(run.details)
    rows = []
    for task, means in run.metrics.items():
        headline = [means.get(metric) for metric in columns.values()]
        rows.append((task, coverage(details[task]), *headline))
    conditions = [run.about["candidate_filter"]]
    if "protocol" in run.about:
        conditions.append(f"protocol {run.protocol}")
    if run.about.get("slice"):
        conditions.append(f"{run.about['slice']} samples")
    print_table(("Task", "Samples", *columns), rows, f"{run.label} ({', '.join(conditions)})")
    if run.gold_ineligible:
        say(ineligible_gold_caution(len(run.gold_ineligible)))
    for note in run_notes(run):
        say(note)
    for reason, count in run.skipped.items():
        say(f"Skipped {count}: {reason}")


def with_evaluation_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Spread a command's first parameter, an EvalOptions, into the flags that it stands for."""

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        shared = {field.name: values.pop(field.name) for field in fields(EvalOptions)}
        command(EvalOptions(**shared), **values)

    # Typer reads a command's flags from its signature.
    _, *own_parameters = inspect.signature(command).parameters.values()
    parameters = [*own_parameters, *inspect.signature(EvalOptions).parameters.values()]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


@with_evaluation_flags
def eval_(
    options: EvalOptions,
    retriever: Annotated[
        str, Argument(help='A name, name(setting=value), tool("FILE.toml") or module:attribute.')
    ],
    name: Annotated[str, Option(help="Its name on a leaderboard.")] = "",
    timeout: Annotated[
        float | None, Option(min=0.001, help="Seconds for one answer of a tool or a plug-in.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Ask a tool or a plug-in again what it has answered.")
    ] = False,
    no_sandbox: opt.NoSandbox = False,
) -> None:
    """Run and score any retriever or outside tool.

    Example: arb eval bm25 --derived benchmark/v1 --protocol fair --out work/bm25_summary.json
    """
    from curation.retrieval.registry import parse_retriever, plug_in_key
    from curation.retrieval.retrievers.tool import Tool

    parsed = parse_retriever(retriever)
    if isinstance(parsed, Tool):
        parsed = parsed.limited(timeout, sandbox=not no_sandbox)
        # Its time limit leaves out the index step, which has its own.
        timeout = None
    _evaluate_and_print(
        parsed,
        options,
        name=name,
        like_original=False,
        timeout=timeout,
        plug_in_key=plug_in_key(retriever),
        resume=not fresh,
    )


@with_evaluation_flags
def eval_baseline(
    options: EvalOptions, ranker: Annotated[Ranker, Option(help="The baseline.")] = Ranker.lexical
) -> None:
    """Score the lexical or the BM25 baseline.

    Example: arb eval-baseline --derived benchmark/v1 --ranker bm25 --out work/bm25_summary.json
    """
    from curation.retrieval.registry import parse_retriever

    _evaluate_and_print(parse_retriever(ranker.value), options)


@with_evaluation_flags
def eval_repomap(
    options: EvalOptions,
    query_weight: Annotated[float, Option(help="Weight of the query match.")] = 0.65,
    pagerank_weight: Annotated[float, Option(help="Weight of PageRank.")] = 0.25,
    affinity_weight: Annotated[float, Option(help="Weight of affinity.")] = 0.10,
    max_symbol_refs_per_file: Annotated[int, Option(min=0, help="The most symbol edges from one file.")] = 80,
) -> None:
    """Score the Aider-style RepoMap baseline.

    Example: arb eval-repomap --derived benchmark/v1 --out work/repomap_summary.json
    """
    from curation.retrieval.retrievers.repomap import RepoMap

    retriever = RepoMap(
        query_weight=query_weight,
        pagerank_weight=pagerank_weight,
        affinity_weight=affinity_weight,
        max_symbol_refs_per_file=max_symbol_refs_per_file,
    )
    _evaluate_and_print(retriever, options)


@with_evaluation_flags
def eval_grep(
    options: EvalOptions, pattern_mode: Annotated[str, Option(help="strict or expanded.")] = "strict"
) -> None:
    """Score keyword search for what the query spells out.

    Example: arb eval-grep --derived benchmark/v1 --out work/grep_summary.json
    """
    from curation.retrieval.retrievers.grep import Grep

    _evaluate_and_print(Grep(pattern_mode=pattern_mode), options)


@with_evaluation_flags
def eval_embedding(
    options: EvalOptions,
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

    retriever = Embedding(
        model=model,
        query_prefix=query_prefix,
        passage_prefix=passage_prefix,
        normalize=not no_normalize,
        batch_size=batch_size,
        query_batch_size=query_batch_size,
        device=device,
        trust_remote_code=trust_remote_code,
        cache=str(cache or ""),
    )
    place = Version.at("data", version or "v0_1")
    stem = System(retriever, candidate_filter=options.candidate_filter.value, name=model_label).file_stem
    if shard_count > 1:
        stem += f"_shard{shard_index}"
    default_out = place.eval / (stem + options.stem_suffix + SUMMARY_SUFFIX)
    options = replace(options, derived=options.derived or place.benchmark, out=options.out or default_out)
    shard = options.chosen_samples()[shard_index::shard_count]
    if shard_index >= shard_count or not shard:
        raise UsageError(f"shard {shard_index} of {shard_count} holds no sample")
    _evaluate_and_print(retriever, options, name=model_label, samples=shard)
