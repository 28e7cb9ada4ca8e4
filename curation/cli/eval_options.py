"""The flags that the evaluating commands share, and running one evaluation from them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from curation.cli import options as opt
from curation.core.errors import UsageError
from curation.workspace.guard import refuse_frozen
from curation.workspace.version import Version, version_of

if TYPE_CHECKING:
    from curation.corpus.corpus import Corpus
    from curation.repos.finder import RepoFinder
    from curation.retrieval.protocol import Retriever
    from curation.samples.sample import Sample
    from curation.scoring.run import Run
    from curation.scoring.system import System

# Where the original keeps its corpus, unless it is told otherwise.
_ORIGINAL_CORPUS = Path("data/corpus/v0")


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

    def system(self, retriever: "Retriever", name: str = "") -> "System":
        from curation.scoring.system import System

        return System(retriever, candidate_filter=self.candidate_filter.value, name=name)


@dataclass(frozen=True)
class EmbeddingOptions:
    """The flags of the original's embedding commands."""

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
    batch_size: Annotated[int, Option(min=1, help="Chunks embedded together.")] = 32
    query_batch_size: Annotated[int, Option(min=0, help="Queries embedded together. Default: the same.")] = 0
    device: Annotated[str, Option(help="Such as cpu, cuda or mps.")] = ""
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

    def system(self, options: EvalOptions) -> "System":
        from curation.retrieval.retrievers.embedding import Embedding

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
        return options.system(retriever, self.model_label)

    def with_places(self, options: EvalOptions, kind: str = "") -> EvalOptions:
        """With the samples and the summary that --version stands for. `kind` ends the summary's name."""
        place = Version.at("data", self.version or "v0_1")
        stem = self.system(options).file_stem
        if self.shard_count > 1:
            stem += f"_shard{self.shard_index}"
        default_out = place.eval / f"{stem}{options.stem_suffix}{kind}_summary.json"
        return replace(options, derived=options.derived or place.benchmark, out=options.out or default_out)

    def chosen_samples(self, options: EvalOptions) -> list["Sample"]:
        from curation.samples.keep_list import with_listed_ids

        samples = replace(options, limit_samples=None).chosen_samples()
        if self.sample_id_file:
            samples = with_listed_ids(samples, self.sample_id_file)
        shard = samples[: options.limit_samples][self.shard_index :: self.shard_count]
        if self.shard_index >= self.shard_count or not shard:
            raise UsageError(f"shard {self.shard_index} of {self.shard_count} holds no sample")
        return shard


def run_system(
    system: "System",
    samples: "list[Sample]",
    options: EvalOptions,
    *,
    corpus: "Corpus | None" = None,
    resume: bool = True,
) -> "Run":
    from curation.core.progress import hide_progress
    from curation.samples.frozen import provenance_at
    from curation.samples.repo_roles import roles_by_repo
    from curation.scoring.evaluate import evaluate
    from curation.scoring.rules import Rules
    from curation.scoring.tagging import Tagger

    # Writing refuses these too, but only once the work is done.
    refuse_frozen(options.out, options.details)
    finder = _finder(options)
    corpus = corpus or _corpus(options, finder)
    provenance = provenance_at(options.places[0])
    rules = Rules(options.protocol, roles_by_repo(samples, provenance, finder, options.config))
    with opt.workers(options.jobs, options.scheduler) as workers, hide_progress(options.no_progress):
        frozen_tags = provenance.shortcuts or {}
        tagger = Tagger(corpus=corpus, finder=finder, roles=rules.roles, frozen=frozen_tags, workers=workers)
        [run] = evaluate(
            [system],
            tagger.sliced(samples, options.slice),
            corpus,
            workers=workers,
            finder=finder,
            allow_skips=options.allow_skips,
            rules=rules,
            resume=resume,
        )
    return run.narrowed_by(
        keep_list=options.keep_list_in_use, split=options.split, after=options.after, slice=options.slice
    )


def run_like_original(
    system: "System",
    samples: "list[Sample]",
    options: EvalOptions,
    *,
    keep_no_gold: bool = False,
    is_dry_run: bool = False,
) -> "Run":
    """With the original's default corpus, and without the samples that it skips."""
    from curation.corpus.opening import is_corpus
    from curation.original.quirks import DryRunCorpus, without_skipped
    from curation.scoring.run import Run

    if not options.corpus and not version_of(options.places[0]) and is_corpus(_ORIGINAL_CORPUS):
        options = replace(options, corpus=_ORIGINAL_CORPUS)
    kept, skipped = without_skipped(samples, keep_no_gold=keep_no_gold)
    if not kept:
        return Run(system.about(), [], skipped)
    run = run_system(system, kept, options, corpus=DryRunCorpus(kept) if is_dry_run else None)
    if is_dry_run:
        run = replace(run, about={**run.about, "mode": "dry_run"})
    return replace(run, skipped={**skipped, **run.skipped})


def _finder(options: EvalOptions) -> "RepoFinder":
    from curation.repos.finder import RepoFinder

    return RepoFinder.configured(options.repos_dir, options.remote_base).for_version(
        version_of(options.places[0])
    )


def _corpus(options: EvalOptions, finder: "RepoFinder") -> "Corpus":
    from curation.corpus.opening import corpus_for, open_corpus

    return (
        open_corpus(options.corpus) if options.corpus else corpus_for(version_of(options.places[0]), finder)
    )


def with_evaluation_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each of a command's parameters that is a dataclass into the flags that it stands for."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    # Typer reads a command's flags from its signature. The most particular come first.
    parameters = [each for name, each in own.items() if name not in groups]
    for group in reversed(groups.values()):
        parameters += inspect.signature(group).parameters.values()
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    spread.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
