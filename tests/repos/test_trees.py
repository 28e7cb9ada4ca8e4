import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.core.errors import DataError
from curation.repos.trees import trees_of

# Git orders a folder as if its name ended in a slash, and any name by its bytes.
NAMES = ["a", "a/b", "a.b", "a0", "B", "\udcff", "\U0001f600", 'q"\n']
contents = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(["1", "2"]))


def commit_only(repo, files):
    shutil.rmtree(repo.path / "src", ignore_errors=True)
    possible = {name: text for name, text in files.items() if name != "a" or "a/b" not in files}
    return repo.commit("Change", {f"src/{name}": text for name, text in possible.items()})


@settings(max_examples=10)
@given(st.lists(contents, min_size=1, max_size=4), st.randoms())
def test_trees_that_follow_from_changes_are_those_that_git_lists(repo, finder, versions, random):
    commits = [commit_only(repo, files) for files in versions]
    commits.append(commits[0][:10])
    random.shuffle(commits)
    repository = finder.get("acme/shop")
    assert dict(trees_of(repository, commits)) == {commit: repository.tree(commit) for commit in commits}


def test_modes_and_a_submodule_that_git_is_told_to_ignore_are_followed(repo, finder, monkeypatch):
    monkeypatch.setattr("curation.repos.trees._PAIRS_PER_CALL", 2)
    commits = [repo.commit("One", {"run": "1", ".gitmodules": '[submodule "m"]\npath = m\nignore = all\n'})]
    blob = repo.git("rev-parse", "HEAD:run")
    for entry in (f"160000,{commits[0]},m", f"100755,{blob},run", f"120000,{blob},run"):
        repo.git("update-index", "--add", "--cacheinfo", entry)
        repo.git("commit", "--allow-empty", "-m", "More")
        commits.append(repo.head)
    repository = finder.get("acme/shop")
    assert dict(trees_of(repository, commits)) == {commit: repository.tree(commit) for commit in commits}


def test_a_commit_that_is_not_there_is_named(repo, finder):
    commit = repo.commit("One", {"a": "1"})
    with pytest.raises(DataError, match="there is no commit fffffff"):
        list(trees_of(finder.get("acme/shop"), [commit, "f" * 40]))


def test_a_badly_sorted_tree_loses_no_file(repo, finder, tmp_path):
    commits = [repo.commit("One", {"a": "1", "b": "1"})]
    blob = bytes.fromhex(repo.git("rev-parse", "HEAD:a"))
    (tmp_path / "tree").write_bytes(b"100644 b\0" + blob + b"100644 a\0" + blob)
    tree = repo.git("hash-object", "-t", "tree", "-w", "--literally", tmp_path / "tree")
    commits.append(repo.git("commit-tree", tree, "-m", "Unsorted"))
    commits.append(repo.commit("Sorted again", {}))
    for _, entries in trees_of(finder.get("acme/shop"), commits):
        assert sorted(entry.path for entry in entries) == ["a", "b"]
