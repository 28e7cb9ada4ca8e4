import pytest

from curation.core.errors import DataError
from curation.repos.finder import RepoFinder
from curation.repos.history import histories
from curation.repos.naming import open_repository
from tests.support.repos import RepoBuilder, shop_history


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_repository_that_holds_the_commits_is_only_read(repo, finder):
    commits = shop_history(repo)
    before = listing(repo.path)
    assert finder.get("acme/shop", commits).missing_commits(commits) == []
    assert listing(repo.path) == before


def test_it_is_cloned_and_later_fetched_even_for_a_commit_on_no_branch(tmp_path, finder):
    remote = RepoBuilder(tmp_path / "remote/acme/lib")
    first = remote.commit("One", {"a": "1"})
    finder.get("acme/lib", [first])
    second = remote.commit("Two", {"a": "2"})
    orphan = remote.commit("Three", {"a": "3"})
    remote.git("update-ref", "refs/pull/1/head", orphan)
    remote.git("reset", "--hard", second)
    wanted = [second, orphan, "f" * 40]
    assert finder.get("acme/lib", wanted).missing_commits(wanted) == ["f" * 40]


def test_a_git_bundle_can_be_the_source(tmp_path, repo):
    commits = shop_history(repo)
    repo.git("bundle", "create", tmp_path / "h.bundle", "main")
    finder = RepoFinder(tmp_path / "other", sources={"acme/shop": str(tmp_path / "h.bundle")})
    assert finder.get_offline("acme/shop", commits).missing_commits(commits) == []


def test_a_failed_clone_says_where_to_put_one(finder):
    with pytest.raises(DataError, match=r"(?s)cannot clone acme/gone.*acme__gone.git"):
        finder.get("acme/gone")
    with pytest.raises(DataError, match="owner/name"):
        finder.get("../x")


def test_history_holds_only_ancestors_newest_first(repo, finder):
    _, second, third = shop_history(repo)
    found = histories(finder.get("acme/shop"), [second, third], 10)
    assert found == {second: [["shop/shipping.py"]], third: [["shop/basket.py"], ["shop/shipping.py"]]}
    assert histories(finder.get("acme/shop"), [third], 1) == {third: [["shop/basket.py"]]}


def test_a_users_name_for_remotes_does_not_break_cloning(tmp_path, finder, monkeypatch):
    commit = RepoBuilder(tmp_path / "remote/acme/lib").commit("One", {"a": "1"})
    (tmp_path / "gitconfig").write_text("[clone]\ndefaultRemoteName = upstream\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    assert finder.get("acme/lib").resolve("HEAD") == commit


def test_a_name_means_what_is_pushed_even_after_a_local_clone_was_opened(tmp_path, finder):
    remote = RepoBuilder(tmp_path / "remote/acme/lib")
    pushed = remote.commit("One", {"a": "1"})
    mine = RepoBuilder(tmp_path / "mine")
    mine.git("pull", remote.path)
    unpushed = mine.commit("Private", {"a": "2"})
    assert open_repository(str(mine.path), finder, name="acme/lib").repository.resolve("HEAD") == unpushed
    assert open_repository("acme/lib", finder).repository.resolve("HEAD") == pushed
    later = remote.commit("Two", {"a": "3"})
    assert open_repository("acme/lib", finder, update=True).repository.resolve("HEAD") == later


def test_a_vanished_commit_costs_one_more_fetch_and_any_number_can_be_asked_for(
    tmp_path, finder, monkeypatch
):
    remote = RepoBuilder(tmp_path / "remote/acme/lib")
    first = remote.commit("One", {"a": "1"})
    finder.get("acme/lib", [first])
    orphans = [remote.commit("More", {"a": str(number)}) for number in range(2, 9)]
    remote.git("reset", "--hard", first)
    fetches = []
    fetch = RepoFinder._fetch

    def counted(self, repo, refspecs):
        fetches.append(refspecs)
        fetch(self, repo, refspecs)

    monkeypatch.setattr(RepoFinder, "_fetch", counted)
    wanted = [*orphans, "f" * 40]
    assert finder.get("acme/lib", wanted).missing_commits(wanted) == ["f" * 40]
    assert len(fetches) == 3

    monkeypatch.setattr("curation.repos.finder._MAX_REFUSED_COMMITS", 3)
    fetches.clear()
    vanished = [f"{number:040x}" for number in range(1, 20_001)]
    assert finder.get("acme/lib", vanished).missing_commits(vanished) == vanished
    assert len(fetches) == 4
