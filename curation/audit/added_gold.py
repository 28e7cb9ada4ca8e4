"""Checks the paths that auditors and judges add to a sample's gold."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cache

from curation.benchmark import Benchmark
from curation.core.progress import notice
from curation.samples.sample import Sample
from curation.scoring.protocols.fair import is_eligible

# Raises a ValueError that says what is wrong with a path, and names the nearest that would do.
CheckGold = Callable[[Sample, Iterable[str]], None]


def gold_checker(benchmark: Benchmark) -> CheckGold:
    @cache
    def files_at(sample_id: str) -> list[str] | None:
        [sample] = [each for each in benchmark.samples if each.id == sample_id]
        if benchmark.corpus.missing([sample.ref]):
            notice(
                f"{sample.ref} is not on this machine, so only `arb freeze` can check the paths that were added."
            )
            return None
        benchmark.corpus.prepare([sample.ref], benchmark.workers)
        return list(benchmark.corpus.snapshot(sample.ref).files)

    def check(sample: Sample, gold: Iterable[str]) -> None:
        for path in gold:
            if path in sample.gold_files:
                continue
            files = files_at(sample.id)
            roles = benchmark.rules.roles_in(sample.repo)
            if files is None:
                return
            if path not in files:
                cause = "is not in the snapshot"
            elif path in sample.query.given_files:
                cause = "is given by the query"
            elif not is_eligible(sample.query, roles, path):
                wanted = " or ".join(sample.task.gold_roles)
                cause = f"has the role {roles(path)}, and {sample.task.name} asks for {wanted}"
            else:
                continue
            nearest = _nearest(path, [each for each in files if is_eligible(sample.query, roles, each)])
            raise ValueError(
                f"{path[:200]} {cause}"
                + (f"; the nearest that could be gold is {nearest}" if nearest else "")
            )

    return check


def _nearest(typed: str, paths: list[str]) -> str | None:
    """People often leave out the folders."""
    name = typed.rpartition("/")[2].lower()
    same_name = [path for path in paths if path.rpartition("/")[2].lower() == name]
    return next(iter(get_close_matches(typed, same_name or paths, n=1, cutoff=0)), None)
