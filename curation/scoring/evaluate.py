"""The one evaluation loop."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import orjson

from curation.checks.reasons import Reason
from curation.core.cache import Cache
from curation.core.errors import DataError, some
from curation.core.executor import Workers
from curation.core.jsonl import digest
from curation.core.progress import progress
from curation.core.resources import code_digest
from curation.corpus.corpus import Corpus
from curation.repos.finder import RepoFinder
from curation.samples.sample import Sample, snapshot_refs
from curation.scoring.external import ExternalRun
from curation.scoring.jobs import Question, ScoringJob, jobs
from curation.scoring.records import About, SampleResult
from curation.scoring.rules import Rules
from curation.scoring.run import Run, details_row
from curation.scoring.system import System

# The summary's name for samples that were skipped because the corpus lacks their snapshot.
_MISSING_CORPUS = "missing_corpus"


def evaluate(
    systems: Sequence[System],
    samples: Sequence[Sample],
    corpus: Corpus,
    *,
    finder: RepoFinder,
    rules: Rules,
    workers: Workers,
    allow_skips: bool,
    resume: bool,
) -> list[Run]:
    """Returns a run for each system, in their order.

    Cacheable systems are scored together on the workers, and only on what no earlier run has scored. Each of the others
    is asked in this process, and with `resume` goes on from a run that was interrupted.
    """
    scorable, skipped = set_aside_unscorable(samples, corpus, allow_skips=allow_skips)
    sample_keys = {sample.id: result_key(sample, corpus, rules) for sample in scorable}
    questions_by_system = [_questions(system, scorable, sample_keys) for system in systems]
    ours = [question for group in questions_by_system for question in group if question.system.is_cacheable]
    shared_answers = _answer_together(ours, corpus, finder, workers, rules)
    has_no_gold = any(sample.no_gold for sample in scorable)
    runs = []
    for system, questions in zip(systems, questions_by_system, strict=True):
        answers = shared_answers
        if not system.is_cacheable:
            answers = ExternalRun(system, corpus, finder, rules).answers(questions, workers, resume=resume)
        details: list[SampleResult] = [orjson.loads(answers[question.key]) for question in questions]
        for row in details:
            row["profile"] = corpus.profile
            if not (system.with_confidence or has_no_gold):
                row.pop("confidence", None)
                row.pop("second_score", None)
        runs.append(Run(_about(system, corpus, rules), details, skipped))
    return runs


def result_key(sample: Sample, corpus: Corpus, rules: Rules) -> str:
    """A digest of all that decides a result on the sample, besides the system."""
    code = code_digest("languages", "repos", "samples", "logs", "retrieval", "scoring")
    return digest([sample.row, corpus.fingerprint(sample.ref), rules.cache_key(sample.repo), code])


def set_aside_unscorable(
    samples: Sequence[Sample], corpus: Corpus, *, allow_skips: bool
) -> tuple[list[Sample], dict[str, int]]:
    """The samples that can be scored, and how many cannot, by reason. Unless skips are allowed, one is an error."""
    absent = set(corpus.missing(snapshot_refs(samples)))
    scorable: list[Sample] = []
    skipped: defaultdict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.ref in absent:
            skipped[_MISSING_CORPUS].append(sample)
        elif not sample.gold_files and not sample.no_gold:
            skipped[Reason.NO_GOLD.value].append(sample)
        else:
            scorable.append(sample)
    if skipped and not scorable:
        raise _unscorable_error(skipped, fix="No sample can be scored.")
    if skipped and not allow_skips:
        fix = "Get what is missing; `release` and `eval` can go on without it, with --allow-skips."
        raise _unscorable_error(skipped, fix=fix)
    if not scorable:
        raise DataError("there are no samples to score")
    return scorable, {reason: len(group) for reason, group in skipped.items()}


def _unscorable_error(skipped: Mapping[str, Sequence[Sample]], fix: str) -> DataError:
    reason = next(iter(skipped))
    first, *others = skipped[reason]
    cause = f"the snapshot {first.ref} is missing" if reason == _MISSING_CORPUS else "it has no gold"
    more = f" (nor {some(sample.id for sample in others)})" if others else ""
    return first.error(f"cannot be scored{more}: {cause}", fix)


def _questions(system: System, samples: Sequence[Sample], sample_keys: Mapping[str, str]) -> list[Question]:
    system_key = digest([system.answers_key, system.candidate_filter, system.depth, system.is_ordinary])
    return [
        Question(f"{system_key}:{sample_keys[sample.id]}", system, sample)
        for sample in samples
        if sample.repo not in system.leave_out
    ]


def _answer_together(
    questions: Sequence[Question], corpus: Corpus, finder: RepoFinder, workers: Workers, rules: Rules
) -> dict[str, bytes]:
    """Each question's row as JSON, by its key: from the cache, or else scored on all cores and put there."""
    cache = Cache("scores")
    answers = cache.get_many(question.key for question in questions)
    pending = [question for question in questions if question.key not in answers]
    corpus.prepare(snapshot_refs(question.sample for question in pending), workers)
    with progress("Scoring", len(pending)) as advance:
        for scored in workers.map(_score, jobs(pending, corpus, finder, rules)):
            cache.put_many(scored)
            answers |= scored
            advance(len(scored))
    return answers


def _score(job: ScoringJob) -> dict[str, bytes]:
    answers = {}
    for question, request in job.requests():
        system = question.system
        ranking = system.retriever.rank(request)
        row = details_row(
            question.sample,
            ranking,
            request.snapshot,
            system.candidate_filter,
            depth=system.depth,
            rules=job.rules,
        )
        answers[question.key] = orjson.dumps(row)
    return answers


def _about(system: System, corpus: Corpus, rules: Rules) -> About:
    about = system.about()
    about["profile"] = corpus.profile
    if not rules.is_published:
        about["protocol"] = rules.protocol
    elif advantages := system.advantages:
        about["advantages"] = advantages
    return about
