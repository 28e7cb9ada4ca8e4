"""Long lists, which GitHub cuts off and breaks down on, and whether what we ask fits its published schemas."""

import json
import re
import subprocess
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from curation.mining.change import Extra
from curation.mining.sources.github.address import Address
from curation.mining.sources.github.client import GitHub
from curation.mining.sources.github.crawl import Crawler
from curation.mining.sources.github.raw import RawAnswers
from curation.mining.sources.github.records import Listed
from tests.support.github import stamp
from tests.support.server import Reply

KINDS = {"pull": "pulls", "comment": "comments", "run": "runs"}
COUNT = 750


@pytest.fixture
def crawl(github):
    for kind in KINDS.values():
        for number in range(1, COUNT + 1):
            # Some share their second.
            moment = stamp(datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=number // 3))
            item = {"id": number, "number": number, "state": "closed", "head": {}, "base": {}, "head_sha": ""}
            getattr(github, kind).append(item | {"created_at": moment, "updated_at": moment})

    def call(extras=(Extra.COMMENTS, Extra.CHECKS), token=""):
        raw = RawAnswers(Path("raw"))
        Crawler(GitHub(Address(github.url, token, "")), raw, github.name).collect(extras, None)
        stored = {kind: {item.id for item in raw.all(kind, Listed)} for kind in ("pull", "comment", "run")}
        return {
            kind: sorted(set(range(1, COUNT + 1)) - ids) for kind, ids in stored.items() if len(ids) < COUNT
        }

    return call


def test_a_list_is_followed_past_its_cap(github, crawl):
    github.cap, github.cap_when_filtered = 400, 200
    assert crawl() == {}


def test_a_list_that_cannot_be_had_whole_is_not_stored_as_whole(github, crawl, capsys):
    github.cap = 200
    assert list(crawl()) == ["pull"]
    assert "did not give every pull" in capsys.readouterr().err
    github.cap = 30_000
    assert crawl() == {}


def test_a_page_that_always_breaks_down_is_taken_in_pieces(github, crawl):
    github.intercept = lambda call: (
        (call.query.get("page"), call.query.get("per_page")) == ("3", "100") and Reply(b"", 502)
    )
    assert crawl() == {}
    assert [call.query["per_page"] for call in github.calls if call.path.endswith("/pulls")].count("25") == 4


def test_an_item_that_always_breaks_down_costs_only_itself(github, crawl):
    github.poisoned = {333}
    assert crawl() == {"pull": [333], "comment": [333], "run": [333]}
    github.poisoned = set()
    assert crawl() == {}


def published(package, member):
    name = subprocess.run(
        ["npm", "pack", "--silent", package], capture_output=True, text=True, check=True
    ).stdout
    with tarfile.open(name.strip()) as archive:
        return archive.extractfile(f"package/{member}").read().decode()


@pytest.mark.full
def test_every_request_fits_githubs_published_schemas(github, crawl):
    graphql = pytest.importorskip("graphql")
    github.cap = 400
    github.runs[0] |= {"status": "completed", "conclusion": "failure", "event": "pull_request"}
    github.jobs[1] = [{"id": 1, "conclusion": "failure"}]
    github.add_issue(900, "Parcels come back", "")
    github.close(900, 1)
    crawl(list(Extra), token="made-up")
    schema = graphql.build_schema(
        published("@octokit/graphql-schema@16.0.0", "schema.graphql"), assume_valid=True
    )
    queries = [call.json["query"] for call in github.calls if call.path == "/graphql"]
    assert [graphql.validate(schema, graphql.parse(query)) for query in (queries[0], queries[-1])] == [[], []]
    assert ("CLOSED_EVENT" in queries[0], "RENAMED_TITLE_EVENT" in queries[-1]) == (True, True)

    api = json.loads(published("@octokit/openapi@24.0.0", "generated/api.github.com.json"))
    shared = api["components"]["parameters"]
    for call in (call for call in github.calls if call.method == "GET"):
        route = call.path.replace(github.name, "{owner}/{repo}")
        route = re.sub(r"/(run|job)s/\d+", r"/\1s/{\1_id}", route)
        listed = api["paths"][route]["get"]["parameters"]
        known = {
            each["name"]: each["schema"]
            for each in (shared.get(p.get("$ref", "").split("/")[-1], p) for p in listed)
        }
        assert all(value in known[name].get("enum", [value]) for name, value in call.query.items()), call
