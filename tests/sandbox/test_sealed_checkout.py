from contextlib import contextmanager

from curation.repos.git import Repository
from curation.sandbox.sealed_checkout import SealedCheckout, ancestors_first


def objects_of(repository, *revisions):
    return {line.split()[0] for line in repository.text("rev-list", "--objects", *revisions).splitlines()}


def test_no_move_leaves_anything_that_the_commit_does_not_reach(repo, tmp_path):
    first = repo.commit("First", {"same.py": "same", "a.py": "1"})
    second = repo.commit("Second", {"a.py": "2", "new/b.py": "later"})
    repo.git("switch", "--quiet", "--create", "side", first)
    side = repo.commit("Side", {"c.py": "aside"})
    source = Repository.open(repo.path)
    checkout = SealedCheckout(source, tmp_path / "tree")
    closed = []

    @contextmanager
    def index():
        made_at = checkout.commit
        yield made_at
        closed.append(made_at)

    checkout.move_to(first)
    untouched = (checkout.root / "same.py").stat().st_mtime_ns
    for commit, index_of, kept_cache in [(second, second, True), (side, side, False), (first, first, False)]:
        (checkout.root / "cache").write_text("what a tool keeps in the tree")
        (checkout.root / "a.py").write_text("edited by a tool")
        checkout.move_to(commit)
        own = Repository.open(checkout.root)
        stored = own.text("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        assert set(stored.split()) == objects_of(source, commit)
        assert own.text("-C", checkout.root, "--work-tree=.", "status", "--porcelain") == (
            "?? cache" if kept_cache else ""
        )
        assert checkout.paths == {entry.path for entry in source.tree(commit)}
        assert checkout.companion("index", index) == index_of
    assert closed == [second, side]
    assert (checkout.root / "same.py").stat().st_mtime_ns == untouched
    assert ancestors_first(source, [second, first]) == [first, second]


def test_a_file_that_the_mirror_lacks_is_left_out(repo, tmp_path):
    commit = repo.commit("Add", {"a.py": "1", "big [1].bin": "huge"})
    blob = repo.git("rev-parse", "HEAD:big [1].bin")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    checkout = SealedCheckout(Repository.open(repo.path), tmp_path / "tree")
    checkout.move_to(commit)
    assert sorted(path.name for path in checkout.root.iterdir()) == [".git", "a.py"]
