"""`arb propose`: a contributor's sample, from one pull request or commit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from curation.checks.gates import Drop, Funnel
from curation.checks.reasons import Reason
from curation.core.errors import DataError, UsageError
from curation.core.executor import SERIAL
from curation.core.journal import Journal
from curation.core.jsonl import write_json
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.mining.analysis import ChangeAnalysis
from curation.mining.change import Change, Extra, Thread, with_files
from curation.mining.miner import Miner, miner_for, miners
from curation.mining.repository import MinedRepository
from curation.mining.sources.gerrit import change_of_review
from curation.mining.sources.github import change_of_pull
from curation.mining.sources.history import change_at
from curation.mining.spans import with_spans
from curation.proving.options import ProofOptions
from curation.proving.prover import Prover, by_change
from curation.repos.finder import RepoFinder
from curation.repos.naming import open_repository
from curation.repos.origin import GITHUB
from curation.samples.frozen import load_frozen
from curation.samples.reading import load_samples, sample_files
from curation.samples.sample import Sample
from curation.sandbox.process import scratch_folder
from curation.workspace.version import DRAFT, PROPOSALS, Version

_PULL_URL = re.compile(r"(?P<site>https?://[^/]+)/(?P<repo>[\w.-]+/[\w.-]+)/pull/(?P<number>\d+)(?:[/?#].*)?")
# As in `https://host/c/project/+/1234/comment/5e1f_77ab/`. A server may live below a path.
_GERRIT_URL = re.compile(r"(?P<server>https?://.+?)/(?:#/)?c/(?P<project>.+?)/\+/(?P<number>\d+)(?:[/?#].*)?")
_GERRIT_REF = re.compile(r"refs/changes/\d\d/(?P<number>\d+)(?:/\w+)?")
_GERRIT_COMMENT_URL = re.compile(r"/\+/(?P<number>\d+)/comments?/(?P<uuid>[^/?#]+)")
_GITHUB_COMMENT_ID = re.compile(r"\d+$")


@dataclass(frozen=True, kw_only=True)
class ProposalOptions:
    """Which of a change's samples a contributor means, and what they correct in it."""

    task: str | None = None
    # The URL or the id of a review comment.
    comment: str | None = None
    # These replace the change's own before it is mined.
    title: str | None = None
    body: str | None = None
    # These replace the mined gold and query fields.
    gold: Sequence[str] = ()
    fields: Mapping[str, str] = field(default_factory=dict)
    # Set where the change's tests are to be run.
    proof: ProofOptions | None = None
    # The owner/name of a repository that is given as a path.
    name: str | None = None


def proposals_folder(root: Path) -> Path:
    return root / "benchmark" / PROPOSALS


def draft_proposals(target: str, root: Path, options: ProposalOptions, finder: RepoFinder) -> list[Sample]:
    """Every sample that the change gives and that passes the gates. If none does, the error says what stopped each."""
    if not options.comment and _GERRIT_COMMENT_URL.search(target):
        options = replace(options, comment=target)
    repo, change = _find_change(target, options, finder)
    analysis = ChangeAnalysis(_correct_change(change, options), repo)
    frozen = list(frozen_samples(root))
    proposed = _proposed_samples(root)
    samples = []
    explanations = []
    for miner in _chosen_miners(options):
        funnel = _mine(analysis, miner, options)
        # Proposing a sample again replaces its file, so it is no duplicate of that.
        own_ids = {sample.id for sample in funnel.kept}
        funnel.drop_repeats(frozen + [sample for sample in proposed if sample.id not in own_ids])
        samples += funnel.kept
        explanations += [_explain(miner.task, drop) for drop in funnel.dropped]
    if not samples:
        raise DataError("this change gives no sample", fix="\n".join(dict.fromkeys(explanations)))
    return samples


def write_proposal(root: Path, sample: Sample) -> Path:
    path = proposals_folder(root) / f"{sample.id}.json"
    write_json(path, sample.row)
    return path


def frozen_samples(root: Path) -> Iterator[Sample]:
    """The samples of every frozen version. Loading a version checks its digests."""
    for folder in sorted((root / "benchmark").glob("[!.]*/")):
        if folder.is_dir() and folder.name not in (PROPOSALS, DRAFT):
            yield from load_frozen(Version(root, folder.name)).samples


def _proposed_samples(root: Path) -> list[Sample]:
    folder = proposals_folder(root)
    if not folder.is_dir() or not sample_files([folder]):
        return []
    return load_samples([folder])


def _find_change(target: str, options: ProposalOptions, finder: RepoFinder) -> tuple[MinedRepository, Change]:
    """The repository and the change that a URL, PATH@COMMIT or PATH@refs/changes/... names."""
    url = _PULL_URL.fullmatch(target)
    gerrit_url = _GERRIT_URL.fullmatch(target)
    path, _, revision = target.rpartition("@")
    if url:
        # A name alone is looked for under --remote-base, which may be a mirror of GitHub.
        place = url["repo"] if url["site"] == GITHUB else f"{url['site']}/{url['repo']}.git"
        published = (
            finder.with_origins({url["repo"]: f"{GITHUB}/{place}"}) if place == url["repo"] else finder
        )
        repo = MinedRepository(open_repository(place, published, name=options.name))
        change = change_of_pull(repo, int(url["number"]))
    elif gerrit_url:
        clone_url = f"{gerrit_url['server']}/{unquote(gerrit_url['project'])}"
        repo = MinedRepository(open_repository(clone_url, finder, name=options.name))
        change = change_of_review(repo, int(gerrit_url["number"]))
    elif path and (gerrit_ref := _GERRIT_REF.fullmatch(revision)):
        repo = MinedRepository(open_repository(path, finder, name=options.name))
        change = change_of_review(repo, int(gerrit_ref["number"]))
        repo.keep([change.base, change.fix])
    elif path and revision:
        repo = MinedRepository(open_repository(path, finder, name=options.name))
        change = change_at(repo, revision)
        repo.finder.keep_copy(repo.name, change.fix)
    else:
        raise UsageError(
            f"{target!r} is neither the URL of a pull request or a Gerrit change, nor PATH@COMMIT"
        )
    [change] = with_files(repo.git, [change])
    return repo, change


def _correct_change(change: Change, options: ProposalOptions) -> Change:
    if options.title:
        change = replace(change, title=options.title)
    if options.body is not None:
        change = replace(change, body=options.body)
    if options.comment:
        # The other threads stay, since they compete for the answer's edits.
        change = replace(change, chosen_thread=_thread_at(options.comment, change).id)
    return change


def _thread_at(comment: str, change: Change) -> Thread:
    """The thread that a comment's URL or id names."""
    ids = [comment, f"{change.number}/{comment}"]
    if gerrit := _GERRIT_COMMENT_URL.search(comment):
        ids.append(f"{gerrit['number']}/{unquote(gerrit['uuid'])}")
    elif github := _GITHUB_COMMENT_ID.search(comment):
        ids.append(github[0])
    for thread in change.threads:
        if str(thread.id) in ids:
            return thread
    raise UsageError(f"{comment} is not a comment that opens a thread of this change")


def _chosen_miners(options: ProposalOptions) -> list[Miner]:
    """The miner of the task that was named, or else those that the other options imply."""
    if options.task:
        return [miner_for(options.task)]
    if options.comment:
        return [miner for miner in miners().values() if Extra.COMMENTS in miner.needs]
    if options.proof:
        return [miner for miner in miners().values() if miner.needs_proof]
    return list(miners().values())


def _mine(analysis: ChangeAnalysis, miner: Miner, options: ProposalOptions) -> Funnel:
    """The change's samples of one task: proven if that was asked for, corrected, and held to the rules."""
    repo = analysis.repo
    # Only a miner that goes through comments can yield nothing at all.
    funnel = Funnel.of(list(miner.mine(analysis)) or [Drop(Reason.NO_REVIEW_COMMENT)])
    funnel.apply(repo.with_origin)
    if miner.spans_from_fix:
        funnel.replace_kept(with_spans(funnel.kept, repo.git, SERIAL))
    if options.proof and funnel.kept:
        with scratch_folder() as scratch:
            prover = Prover(
                options.proof, repo.finder, "published", Journal(scratch / "journal"), scratch / "logs"
            )
            funnel.replace_kept(attempt.kept for attempt in prover.prove(by_change(funnel.kept), SERIAL))
    funnel.apply(lambda sample: _correct_sample(sample, options))
    funnel.apply_rules(GitCorpus(repo.finder, profile_named(), offline=True), finished=True)
    return funnel


def _correct_sample(sample: Sample, options: ProposalOptions) -> Sample | Drop:
    """The sample with the contributor's gold and query fields, and a note of all that they corrected."""
    for name in options.fields:
        if not isinstance(sample.query.fields.get(name), str):
            return Drop(Reason.NO_SUCH_FIELD, f"its query has no text field {name}", sample)
    corrected = sample
    if options.gold:
        corrected = sample.with_gold(options.gold)
        if corrected.gold_files != sample.gold_files:
            # The miner's evidence does not vouch for gold that was typed in.
            corrected = corrected.updated(metadata={"evidence": sample.evidence | {"source": "contributor"}})
    given = {"title": options.title, "body": options.body, "gold": options.gold or None, **options.fields}
    names = [name for name, value in given.items() if value is not None]
    return corrected.updated(query=dict(options.fields), metadata={"proposal": {"corrected": names}})


def _explain(task: str, drop: Drop) -> str:
    """One line that says what stopped a sample, and what to do about it."""
    detail = f" ({drop.detail.splitlines()[-1]})" if drop.detail else ""
    return f"  {task}: stopped by {drop.reason}{detail}. {Reason(drop.reason).remedy}"
