"""The original's `eval-*` commands: one for each baseline, with its default places and its JSON when piped.

They score under `published` unless they are told otherwise.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from curation.cli import options as opt
from curation.cli.evaluating import SelectiveOutputs, print_run
from curation.cli.output import is_piped
from curation.core.errors import UsageError
from curation.core.progress import hide_progress
from curation.original.data import with_usual_samples
from curation.workspace.version import Version, place_of, version_of

if TYPE_CHECKING:
    from curation.benchmark import Benchmark
    from curation.retrieval.protocol import Retriever
    from curation.scoring.run import Run

_CORPUS = Path("data/corpus/v0")
_RESULTS = Path("data/eval/v0")
_SELECTIVE_SAMPLES = "data/benchmark/v2_selective_retrieval_balanced"
_SELECTIVE_RESULTS = Path("data/eval/v2_selective")


class Ranker(StrEnum):
    lexical = "lexical"
    bm25 = "bm25"


@dataclass(frozen=True)
class EmbeddingOptions:
    """The flags of the two embedding commands."""

    model: Annotated[str, Option(help="A sentence-transformers model, openai:NAME or gemini:NAME.")]
    version: Annotated[
        str | None, Option(help="Take samples from, and write results to, data/*/VERSION.")
    ] = None
    model_label: Annotated[str, Option(help="Its name on a leaderboard.")] = ""
    cache: Annotated[Path | None, Option(help="The folder of embeddings. Default: under ARB_CACHE.")] = None
    shared_text_cache: Annotated[Path | None, Option(help="As --cache, in this file's folder.")] = None
    no_shared_text_cache: Annotated[
        bool, Option("--no-shared-text-cache", help="Has no effect: a text is never embedded twice.")
    ] = False
    batch_size: Annotated[int, Option(min=0, help="The most chunks in a batch. Default: as fits.")] = 0
    query_batch_size: Annotated[int, Option(min=0, help="Queries embedded together. Default: the same.")] = 0
    device: Annotated[str, Option(help="Such as cpu, mps or cuda:0,cuda:1. Default: every GPU.")] = ""
    query_prefix: Annotated[str, Option(help="Replaces the model's own query prompt.")] = ""
    passage_prefix: Annotated[str, Option(help="Replaces the model's own document prompt.")] = ""
    no_prompts: Annotated[
        bool, Option("--no-prompts", help="Leave out the model's own prompts, as the original does.")
    ] = False
    no_normalize: Annotated[bool, Option("--no-normalize", help="Rank by the raw dot product.")] = False
    trust_remote_code: Annotated[bool, Option("--trust-remote-code", help="Run the model's own code.")] = (
        False
    )
    sample_id_file: Annotated[Path | None, Option(help="Only these ids: one a line, or JSONL.")] = None
    shard_count: Annotated[int, Option(min=1, help="Split the samples into this many parts.")] = 1
    shard_index: Annotated[int, Option(min=0, help="Score this part, counted from 0.")] = 0

    def run(
        self, flags: opt.Evaluation, workspace: opt.Workspace, *, is_selective: bool = False
    ) -> tuple["Run", Path]:
        """Returns the run on the samples that --version stands for, and where its summary goes."""
        from curation.retrieval.retrievers.embedding import Embedding
        from curation.samples.keep_list import with_listed_ids

        cache = self.cache or (self.shared_text_cache.parent if self.shared_text_cache else "")
        retriever = Embedding(
            model=self.model,
            query_prefix=self.query_prefix,
            passage_prefix=self.passage_prefix,
            own_prompts=not self.no_prompts,
            normalize=not self.no_normalize,
            batch_size=self.batch_size,
            query_batch_size=self.query_batch_size,
            device=self.device,
            trust_remote_code=self.trust_remote_code,
            cache=str(cache),
        )
        place = Version.at("data", self.version or "v0_1")
        flags = replace(flags, derived=flags.derived or str(place.benchmark))
        benchmark = _open(replace(flags, limit_samples=None), workspace)
        samples = (
            with_listed_ids(benchmark.samples, self.sample_id_file)
            if self.sample_id_file
            else benchmark.samples
        )
        shard = samples[: flags.limit_samples][self.shard_index :: self.shard_count]
        if self.shard_index >= self.shard_count or not shard:
            raise UsageError(f"shard {self.shard_index} of {self.shard_count} holds no sample")
        run, stem = _run(
            retriever, benchmark.with_samples(shard), flags, name=self.model_label, is_selective=is_selective
        )
        stem += f"_shard{self.shard_index}" if self.shard_count > 1 else ""
        return run, flags.out or place.eval / _summary_name(stem, flags, "_selective" if is_selective else "")


def _open(flags: opt.Evaluation, workspace: opt.Workspace) -> "Benchmark":
    from curation.corpus.opening import is_corpus

    flags = with_usual_samples(flags)
    flags = replace(flags, protocol=flags.protocol or "published")
    if not version_of(place_of(flags.names[0], workspace.root)):
        usual_corpus = _CORPUS if is_corpus(_CORPUS) and not flags.profile else None
        flags = replace(flags, corpus=flags.corpus or usual_corpus, profile=flags.profile or "published")
    return flags.narrow(flags.open(workspace))


def _run(
    retriever: "Retriever",
    benchmark: "Benchmark",
    flags: opt.Evaluation,
    *,
    name: str = "",
    is_selective: bool = False,
) -> tuple["Run", str]:
    """Scores the samples that the original does not skip. Returns the run, and the stem of its files."""
    from curation.original.quirks import without_skipped
    from curation.scoring.run import Run
    from curation.scoring.system import System

    system = System(
        retriever, candidate_filter=flags.candidate_filter.value, name=name, with_confidence=is_selective
    )
    kept, skipped = without_skipped(benchmark.samples, keep_no_gold=is_selective)
    run = Run(system.about(), [])
    if kept:
        with hide_progress(flags.no_progress):
            [run] = benchmark.with_samples(kept).run([system], allow_skips=flags.allow_skips)
    return replace(run, skipped={**skipped, **run.skipped}), system.file_stem


def _summary_name(stem: str, flags: opt.Evaluation, kind: str = "") -> str:
    """Keeps a default file name apart from that of the same system's published results."""
    conditions = [each for each in (flags.protocol, flags.slice) if each not in (None, "published")]
    return "".join([stem, *(f"_{each}" for each in conditions), kind, "_summary.json"])


def _evaluate(
    retriever: "Retriever", flags: opt.Evaluation, workspace: opt.Workspace, *, is_dry_run: bool = False
) -> None:
    from curation.original.quirks import DryRunCorpus

    benchmark = _open(flags, workspace)
    if is_dry_run:
        benchmark = replace(benchmark, corpus=DryRunCorpus(benchmark.samples))
    run, stem = _run(retriever, benchmark, flags)
    if is_dry_run:
        run = replace(run, about={**run.about, "mode": "dry_run"})
    run.write(flags.out or _RESULTS / _summary_name(stem, flags), flags.details)
    print_run(run, as_json=flags.as_json or is_piped())


def eval_baseline(
    flags: opt.Evaluation,
    workspace: opt.ClusterWorkspace,
    ranker: Annotated[Ranker, Option(help="The baseline.")] = Ranker.lexical,
    dry_run: Annotated[bool, Option("--dry-run", help="Rank only the paths that the samples name.")] = False,
) -> None:
    """Score the lexical or the BM25 baseline.

    Example: arb eval-baseline --derived benchmark/v1 --ranker bm25 --out work/bm25_summary.json
    """
    from curation.retrieval.registry import parse_retriever

    _evaluate(parse_retriever(ranker.value), flags, workspace, is_dry_run=dry_run)


def eval_repomap(
    flags: opt.Evaluation,
    workspace: opt.ClusterWorkspace,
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
    _evaluate(retriever, flags, workspace)


def eval_grep(
    flags: opt.Evaluation,
    workspace: opt.ClusterWorkspace,
    pattern_mode: Annotated[str, Option(help="strict or expanded.")] = "strict",
) -> None:
    """Score keyword search for what the query spells out.

    Example: arb eval-grep --derived benchmark/v1 --out work/grep_summary.json
    """
    from curation.retrieval.retrievers.grep import Grep

    _evaluate(Grep(pattern_mode=pattern_mode), flags, workspace)


def eval_embedding(
    flags: opt.Evaluation,
    workspace: opt.ClusterWorkspace,
    embedding: EmbeddingOptions,
    resume_details: Annotated[
        bool, Option("--resume-details", help="Always so: nothing is embedded twice.")
    ] = False,
) -> None:
    """Score an embedding model, local or behind an API.

    Example: arb eval-embedding --model sentence-transformers/all-MiniLM-L6-v2 --version v1
    """
    run, out = embedding.run(flags, workspace)
    run.write(out, flags.details)
    print_run(run, as_json=flags.as_json or is_piped())


def eval_selective_baseline(
    flags: opt.Evaluation,
    workspace: opt.ClusterWorkspace,
    outputs: SelectiveOutputs,
    ranker: Annotated[Ranker, Option(help="The baseline.")] = Ranker.lexical,
) -> None:
    """Sweep the threshold below which the lexical or the BM25 baseline abstains.

    Example: arb eval-selective-baseline --derived data/benchmark/v2_selective_retrieval_natural
    """
    from curation.retrieval.registry import parse_retriever

    derived = flags.derived or _SELECTIVE_SAMPLES
    benchmark = _open(replace(flags, derived=derived), workspace)
    run, _ = _run(parse_retriever(ranker.value), benchmark, flags, is_selective=True)
    stem = f"{Path(derived).name}_{flags.candidate_filter.value}_selective_{ranker.value}"
    out = flags.out or _SELECTIVE_RESULTS / _summary_name(stem, flags)
    outputs.write_and_print(run, out, flags.details, as_json=flags.as_json or is_piped())


def eval_selective_embedding(
    flags: opt.Evaluation,
    workspace: opt.ClusterWorkspace,
    embedding: EmbeddingOptions,
    outputs: SelectiveOutputs,
) -> None:
    """Sweep the threshold below which an embedding model abstains.

    Example: arb eval-selective-embedding --model sentence-transformers/all-MiniLM-L6-v2 --version v2_abstention
    """
    run, out = embedding.run(flags, workspace, is_selective=True)
    outputs.write_and_print(run, out, flags.details, as_json=flags.as_json or is_piped())
