"""A repository has a host, and neither its name nor a token goes to another."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.repos.origin import Origin
from tests.support.github import GitHubStandIn
from tests.support.repos import RepoBuilder, feature_history
from tests.support.samples import read_rows
from tests.support.server import Reply, StandIn

MINE = ("--task", "code2test", "--out", "c.jsonl", "-j", 1)


class Forge(StandIn):
    """Serves the bare repositories below a folder, by git's plain HTTP protocol."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def host(self, builder, path):
        builder.git("clone", "--quiet", "--bare", ".", self.folder / path)
        builder.git("-C", self.folder / path, "update-server-info")
        builder.git("remote", "add", "origin", f"{self.url}/{path}")

    def answer(self, call):
        file = self.folder / call.path.lstrip("/")
        return Reply(file.read_bytes()) if file.is_file() else super().answer(call)


class Enterprise(GitHubStandIn):
    def answer(self, call):
        if call.path == "/api/v3/meta":
            return Reply({"message": "Must authenticate"}, 401, {"X-GitHub-Enterprise-Version": "3.17.0"})
        return super().answer(replace(call, path=call.path.removeprefix("/api/v3")))


@pytest.fixture
def forge(tmp_path):
    with Forge(tmp_path / "forge") as stand_in:
        yield stand_in


def project(folder, topic, remote=None, author="Ada"):
    builder = RepoBuilder(Path(folder).absolute())
    builder.author = author
    feature_history(builder, [topic])
    if remote:
        builder.git("remote", "add", "origin", remote)
    return builder


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("git@github.com:acme/shop.git", "https://github.com/acme/shop"),
        (
            "https://ada:secret@GitLab.example.com/team/a/api.git/",
            "https://gitlab.example.com/team/a/api.git",
        ),
        ("ssh://ada@review.example.com:29418/shop", "ssh://git@review.example.com:29418/shop"),
        ("ext::sh -c x", None),
        ("file:///srv/acme/shop.git", None),
        ("ssh://-oProxyCommand=x/a", None),
        ("../a:b", None),
    ],
)
def test_an_origin_has_a_host_and_no_credentials(url, stored):
    origin = Origin.of(url)
    assert (origin and str(origin)) == stored


@given(st.from_regex(r"https?://(u:p@)?[a-c.]{1,5}(:80)?/[a-c/]{0,6}(\.git)?/?", fullmatch=True))
def test_a_stored_origin_reads_back_as_itself(url):
    origin = Origin.of(url)
    assert origin is None or Origin.of(str(origin)) == origin


@pytest.mark.parametrize(
    "remotes",
    [
        ("git@gitlab.example.com:team/a/api.git", "git@gitlab.example.com:billing/a/api.git"),
        ("https://one.example.com/acme/api", "https://two.example.com/acme/api"),
        (None, None),
    ],
)
def test_two_repositories_of_one_name_stay_two(arb, remotes):
    project("one/api", "coupon", remotes[0])
    project("two/api", "coupon", remotes[1], author="Bob")
    arb("mine", "one/api", "two/api", *MINE)
    mined = Path("c.jsonl").read_text()
    assert len({each["repo"] for each in read_rows(Path("c.jsonl"))}) == 2
    assert "github.com" not in mined
    arb("mine", "two/api", "one/api", *MINE)
    assert Path("c.jsonl").read_text() == mined


def test_a_second_clone_of_one_project_keeps_its_name(arb):
    project("one/api", "coupon").git("clone", "--quiet", ".", Path("two/api").absolute())
    assert {arb("roles", each, "--json").json["repo"] for each in ("one/api", "two/api")} == {"local/api"}


@pytest.mark.parametrize("path", ["acme/shop.git", "team/a/api.git"])
def test_a_clone_from_another_host_sends_nothing_to_github(arb, forge, github, monkeypatch, path):
    monkeypatch.setenv("GITHUB_TOKEN", "for-github")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "for-enterprise")
    monkeypatch.setenv("ARB_REMOTE_BASE", github.url)
    forge.host(project("ours", "coupon"), path)
    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text("[targets]\ncomment2context = 5\n")
    assert "is on neither" in arb("grow", "v1", "./ours", "-j", 1, code=1).out
    code = 1 if path == "acme/shop.git" else 2
    arb("mine", "./ours", "--source", "github", *MINE, code=code)
    arb("propose", f"{forge.url}/acme/shop/pull/1", code=1)
    assert github.calls == []
    assert not any(call.headers["Authorization"] for call in forge.calls)


def test_another_machine_clones_from_where_the_samples_say(arb, forge, github, monkeypatch, tmp_path):
    forge.host(project("ours", "coupon"), "team/a/api.git")
    arb("mine", "./ours", *MINE)
    arb("freeze", "v1", "c.jsonl", "--allow-unaudited", "-j", 1)
    manifest = json.loads(Path("benchmark/v1/manifest.json").read_text())
    assert manifest["origins"] == {"team.a/api": f"{forge.url}/team/a/api.git"}
    monkeypatch.setenv("ARB_REMOTE_BASE", github.url)
    for samples in ("v1", "c.jsonl"):
        shutil.rmtree(tmp_path / "repos")
        shutil.rmtree(tmp_path / "cache")
        assert arb("eval", "bm25", samples, "--json").json["evaluated"] == 1
    assert github.calls == []


def test_an_enterprise_server_is_found_from_the_remote_and_gets_only_its_own_token(arb, github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "for-github")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "for-enterprise")
    with Enterprise() as server:
        project("ours", "coupon", f"{server.url}/acme/shop.git")
        arb("mine", "./ours", "--source", "github", *MINE)
    tokens = {call.path: call.headers["Authorization"] for call in server.calls if "/api/" in call.path}
    assert (tokens["/api/v3/meta"], tokens["/api/v3/repos/acme/shop/pulls"]) == (
        None,
        "Bearer for-enterprise",
    )
    assert github.calls == []


def test_an_enterprise_token_goes_to_no_other_host_than_it_is_for(arb, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "for-enterprise")
    monkeypatch.setenv("GH_HOST", "ghe.acme.example")
    with Enterprise() as server:
        project("ours", "coupon", f"{server.url}/acme/shop.git")
        arb("mine", "./ours", "--source", "github", *MINE)
    assert {call.headers["Authorization"] for call in server.calls} == {None}


def test_grow_neither_stores_nor_prints_the_password_of_a_url(arb, forge):
    forge.host(project("ours", "coupon"), "acme/shop.git")
    Path("releases/v1").mkdir(parents=True)
    Path("releases/v1/release.toml").write_text('[targets]\ncode2test = 1\n[proof]\ncode2test = "skipped"\n')
    site = forge.url.replace("://", "://me:hunter2horse@")
    for urls in ([f"{site}/acme/shop.git", f"{site}/acme/mistyped.git"], []):
        grown = arb("grow", "v1", *urls, "--margin", 0, "-j", 1)
        stored = "".join(path.read_text() for path in Path("work").rglob("*.json*"))
        assert "hunter2horse" not in grown.out + grown.err + stored
        assert len(read_rows(Path("work/v1/queue.jsonl"))) == 1


def test_a_name_is_found_in_any_case(arb, repo):
    feature_history(repo)
    arb("mine", "Acme/SHOP", *MINE)
    assert arb("eval", "size", "c.jsonl", "--repo", "acme/shop", "--json").json["evaluated"] == 4


@pytest.mark.parametrize(
    "remote", [None, "git@{}.example.invalid:team/api.git", "git@{}.example.invalid:x/my__app.git"]
)
def test_folders_that_spell_out_one_name_stay_apart(arb, remote):
    one = project("one/my__app", "customs", remote and remote.format("one"))
    two = project("two/my__app", "refunds", remote and remote.format("two"), author="Grace")
    arb("mine", one.path, two.path, *MINE)
    assert len({row["repo"] for row in read_rows(Path("c.jsonl"))}) == 2


def test_a_name_cannot_be_given_to_two_projects(arb):
    one = project("one", "customs", "git@one.example.invalid:team/api.git")
    two = project("two", "refunds", "git@two.example.invalid:billing/api.git", author="Grace")
    arb("mine", one.path, *MINE)
    assert "one.example.invalid" in arb("mine", two.path, "--name", "team/api", *MINE, code=2).err


def test_a_name_that_cannot_apply_is_not_passed_over_in_silence(arb, repo):
    repo.commit("Start", {"a.py": ""})
    assert "is a name already" in arb("roles", "acme/shop", "--name", "acme/api").err
