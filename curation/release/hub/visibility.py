"""Whether all that a version came from is known to be public."""

from collections.abc import Sequence

import httpx2

from curation.benchmark import FrozenBenchmark
from curation.mining.sources.github.address import address_of
from curation.repos.finder import RepoFinder
from curation.samples.sample import Sample

_SECONDS = 20


def not_known_public(benchmark: FrozenBenchmark) -> list[str]:
    """The repositories. Only github.com is asked: that another host lets us read says nothing of strangers."""
    # The manifest names every repository that was mined, even one that gave no sample.
    growth = benchmark.provenance.growth
    mined = {entry.name: entry.repo for entry in (growth.repos if growth else ()) if entry.name}
    finder = benchmark.finder.with_origins(mined)
    by_repo: dict[str, list[Sample]] = {name: [] for name in mined}
    for sample in benchmark.samples:
        by_repo.setdefault(sample.repo, []).append(sample)
    return [repo for repo, samples in sorted(by_repo.items()) if not _is_public(repo, samples, finder)]


def _is_public(repo: str, samples: Sequence[Sample], finder: RepoFinder) -> bool:
    origin = finder.origin(repo)
    if origin is None or not origin.is_github:
        return False
    address = address_of(origin)
    headers = {"User-Agent": "arb", "X-GitHub-Api-Version": "2022-11-28"}
    headers |= {"Authorization": f"Bearer {address.token}"} if address.token else {}
    url = f"{address.url.rstrip('/')}/repos/{origin.path}"
    try:
        with httpx2.Client(headers=headers, timeout=_SECONDS, follow_redirects=True) as client:
            if client.get(url).raise_for_status().json().get("private") is not False:
                return False
            # A clone of a public repository may have commits of its own.
            return all(
                client.get(f"{url}/git/commits/{each}").is_success for each in _newest(repo, samples, finder)
            )
    except (httpx2.HTTPError, ValueError):
        return False


def _newest(repo: str, samples: Sequence[Sample], finder: RepoFinder) -> list[str]:
    """Those of the samples' commits that no other descends from, where a clone can tell."""
    commits = sorted({commit for sample in samples for commit in sample.commits})
    clone = finder.get_offline(repo)
    if clone is None:
        return commits
    absent = clone.missing_commits(commits)
    present = sorted(set(commits) - set(absent))
    return [*absent, *(clone.text("merge-base", "--independent", *present).split() if present else ())]
