"""What stops a version from being published until its recipe decides on it. All of it is told at once."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from curation.core.environment import secret_values, without_values
from curation.core.errors import DataError, some
from curation.corpus.packed import SNAPSHOTS_TABLE
from curation.logs.secrets import find_secrets
from curation.release.hub.corpus_scan import files_with_secrets
from curation.reports.licences import is_licence_file
from curation.repos.globs import exact_glob, ignore_matcher
from curation.repos.patches import old_paths
from curation.samples.frozen import Frozen
from curation.samples.query import strings_in
from curation.samples.sample import Sample
from curation.workspace.recipe import Publish, Recipe
from curation.workspace.sources import read_sources


def require_current_files(frozen: Frozen, recipe: Recipe) -> None:
    for repo, source in read_sources(frozen.version).repos.items():
        if (source.left_out or ()) != recipe.publish.leave_out.get(repo, ()):
            cause = f"the bundle was made before [publish.leave_out] changed for {repo}"
            raise DataError(cause, path=recipe.path, fix=f"Run `arb release {frozen.version.name}`.")


def require_no_objection(frozen: Frozen, recipe: Recipe, packed_corpus: Path) -> None:
    accepted = recipe.publish
    objections = [
        *_of_licences(frozen, accepted),
        *_of_queries(frozen, accepted),
        *_of_quoted_files(frozen, accepted),
        *_of_other_folders(frozen, accepted, packed_corpus),
        *_of_files(frozen, accepted, packed_corpus),
    ]
    if objections:
        raise DataError("\n\n".join(objections), path=recipe.path)


def require_clean_results(details: Sequence[Path]) -> None:
    """A run that an earlier arb or another program stored may quote a key in why a sample failed."""
    for path in details:
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            text = str(json.loads(line).get("failure", "")) if b'"failure"' in line else ""
            if find_secrets(text) or without_values(text, secret_values()) != text:
                cause = (
                    f"the `failure` in line {number} of {path.name} holds something shaped like a live secret"
                )
                raise DataError(cause, fix="Run that system again, or take the secret out of its stored run.")


def _of_licences(frozen: Frozen, accepted: Publish) -> Iterator[str]:
    for repo, source in read_sources(frozen.version).repos.items():
        commits = source.unrecognised_at
        if commits and repo not in accepted.accept_unlicensed:
            ids = [each.id for each in frozen.samples if each.repo == repo and each.base_commit in commits]
            yield (
                f"There is no recognised licence at the base commits of {repo}, or one with a condition added: "
                f"{some([commit[:10] for commit in commits])}, of the samples {some(ids)}. "
                "If you may redistribute it, list it under [publish] accept_unlicensed."
            )


def _of_queries(frozen: Frozen, accepted: Publish) -> Iterator[str]:
    ids = [
        each.id
        for each in frozen.samples
        if find_secrets(_text_of(each)) and each.id not in accepted.accept_secrets
    ]
    if ids:
        yield (
            f"Something shaped like a live secret is in the query or the patches of {some(ids)}. "
            "If it is none, list the id under [publish] accept_secrets."
        )


def _text_of(sample: Sample) -> str:
    return "\n".join(
        [sample.query.plain, *strings_in(sample.row.get("query_context")), *(sample.patches or ())]
    )


def _of_quoted_files(frozen: Frozen, accepted: Publish) -> Iterator[str]:
    quoting = [
        f"{sample.id} ({some(paths)})"
        for sample in frozen.samples
        if sample.repo in accepted.leave_out and sample.id not in accepted.accept_secrets
        if (paths := list(filter(ignore_matcher(accepted.leave_out[sample.repo]), _quoted_files(sample))))
    ]
    if quoting:
        yield (
            f"These samples hold text of files that are left out: {some(quoting)}. "
            "If that text may be published, list the ids under [publish] accept_secrets."
        )


def _quoted_files(sample: Sample) -> list[str]:
    query = sample.query
    has_a_hunk = any(line.startswith("@@ ") for line in query.plain.split("\n"))
    paths = [
        *(query.given_files if has_a_hunk or query.reviewed_lines else ()),
        *(file.path for file in query.reviewed_patch if file.diff),
        *(test.path for test in query.failing_tests if test.path),
        *old_paths("\n".join(sample.patches or ())),
    ]
    return sorted(set(paths))


def _of_other_folders(frozen: Frozen, accepted: Publish, packed_corpus: Path) -> Iterator[str]:
    mined: dict[str, set[str]] = {}
    for sample in frozen.samples:
        # A sample with no gold lies in no folder, and so does not speak for the whole repository.
        if sample.repo not in accepted.accept_whole and (sample.gold_files or sample.mined_folder):
            mined.setdefault(sample.repo, set()).add(sample.mined_folder)
    for repo, folders in mined.items():
        if "" in folders:
            continue
        paths = pq.read_table(
            packed_corpus / SNAPSHOTS_TABLE, columns=["path"], filters=[("repo", "=", repo)]
        )
        outside = [path for path in paths["path"].unique().to_pylist() if not path.startswith(tuple(folders))]
        if others := [path for path in outside if not is_licence_file(path)]:
            kept = [f"{exact_glob(folder)}**" for folder in sorted(folders)]
            kept += [exact_glob(path) for path in outside if is_licence_file(path)]
            patterns = ["*", *(f"!{each}" for each in kept), *accepted.leave_out.get(repo, ())]
            yield (
                f"Only {some(sorted(folders))} of {repo} was mined, and its snapshots also hold {some(others)}. "
                "To publish those, list it under [publish] accept_whole. To leave them out, add this and release again:\n"
                f"[publish.leave_out]\n{json.dumps(repo)} = {json.dumps(patterns, ensure_ascii=False)}"
            )


def _of_files(frozen: Frozen, accepted: Publish, packed_corpus: Path) -> Iterator[str]:
    lists = []
    for repo, found in sorted(files_with_secrets(packed_corpus).items()):
        known = accepted.accept_files.get(repo, ())
        if new := {path: found[path] for path in sorted(found) if not ignore_matcher(known)(path)}:
            lists.append(_as_toml(repo, known, new))
    if lists:
        yield (
            "Files of the snapshots hold something shaped like a live secret, even if it has been deleted since. "
            "If they are harmless, as keys for tests are, add the lines below to this recipe, or create it with them, "
            "and publish again. List any other under [publish.leave_out], "
            f"and run `arb release {frozen.version.name}` first.\n[publish.accept_files]\n" + "\n".join(lists)
        )


def _as_toml(repo: str, patterns: Sequence[str], found: Mapping[str, str]) -> str:
    lines = [f"  {json.dumps(pattern, ensure_ascii=False)}," for pattern in patterns]
    lines += [
        f"  {json.dumps(exact_glob(path), ensure_ascii=False)},  # {what}" for path, what in found.items()
    ]
    return "\n".join([f"{json.dumps(repo)} = [", *lines, "]"])
