"""Each page's commands are run as they are written, in order.

Small repositories stand in under the real ones' names, and so do the Hub, a chat model, an agent, zoekt and semble.
"""

import csv
import os
import shutil
import sys
from pathlib import Path

import pytest

from curation.release.hub.original import CURRENT_IDS
from tests.support.bundles import forge, tree_of
from tests.support.gerrit import GerritChange
from tests.support.manual import AUDITING, PAGES, arguments_of, blocks, commands, copy_starter
from tests.support.repos import CUSTOMS, CUSTOMS_TEST, RepoBuilder, feature_history
from tests.support.samples import read_rows, write_rows
from tests.support.server import Reply, StandIn

pytestmark = pytest.mark.full
TOPICS = {
    "pallets/click": ["coupon", "invoice"],
    "pallets/flask": ["parcel", "refund"],
    "cue-lang/cue": ["voucher"],
    "clap-rs/clap": ["loyalty"],
    "redis/redis": ["gift"],
    "fluent/fluentd": ["tariff"],
    "pinterest/ktlint": ["parcel"],
    "gin-gonic/gin": ["receipt"],
    "local/one": ["courier", "coupon"],
    "local/another": ["invoice", "parcel"],
}
SETTINGS = f'[tests]\ntoolchain = "3.{sys.version_info.minor}"\n'
PROGRAMS = {
    "my-agent": "cat >/dev/null",
    "zoekt-index": "true",
    "zoekt": "ls tests/*.py",
    "semble": """echo '{"results": [{"file_path": "shop/prices.py"}]}'""",
}
# What a page takes for granted, since an earlier page has made it.
MINED = [
    "arb mine pallets/click --task code2test --out work/click.jsonl",
    "arb mine pallets/flask --task trace2code --out work/candidates.jsonl",
    "arb reproduce work/candidates.jsonl --out work/flask.jsonl",
    "arb reproduce work/candidates.jsonl --out work/proven.jsonl",
]
TAKEN_FOR_GRANTED = {
    "abstention.md": MINED[:3],
    "agents.md": [MINED[1], MINED[3]],
    "evaluating.md": ["arb release v1"],
}


class SilentModel(StandIn):
    def answer(self, call):
        return Reply({"choices": [{"message": {"content": "I cannot tell."}}]})


@pytest.fixture
def repositories(tmp_path, github):
    built = {}
    (tmp_path / "repos").mkdir(exist_ok=True)
    for name, topics in TOPICS.items():
        owner, folder = name.split("/")
        built[name] = RepoBuilder(tmp_path / "clones" / folder)
        feature_history(built[name], topics)
        (tmp_path / f"repos/{owner}__{folder}.toml").write_text(SETTINGS)
        if owner != "local":
            (tmp_path / f"repos/{owner}__{folder}.git").symlink_to(built[name].path / ".git")
    change = GerritChange(built["cue-lang/cue"], 1)
    change.upload(CUSTOMS)
    change.comment("Shouldn't the total of a basket include `customs_fee` too?")
    change.upload(CUSTOMS | {"shop/basket.py": "\n\nEXTRA = customs_fee()\n"})
    change.submit()
    gin = built["gin-gonic/gin"]
    base = gin.head
    head = gin.append(change.subject, CUSTOMS | CUSTOMS_TEST)
    github.name = "gin-gonic/gin"
    github.add_pull(gin, change.subject, head, head, base, number=4414)
    return built


@pytest.fixture
def swe_bench_run(repositories):
    """A SWE-bench row, and the log of an agent that worked on it."""
    flask = repositories["pallets/flask"]
    task = {
        "instance_id": "pallets__flask-1",
        "repo": "pallets/flask",
        "base_commit": flask.git("rev-parse", "HEAD~1"),
        "patch": flask.git("diff", "HEAD~1", "shop"),
        "test_patch": flask.git("diff", "HEAD~1", "tests"),
        "problem_statement": "A refund costs nothing\nCustomers should pay a surcharge for each refund.",
    }
    write_rows(Path("rows.jsonl"), [task])
    messages = [{"role": "assistant", "content": "```bash\nls\n```"}, {"role": "user", "content": "shop"}]
    log = {"trajectory_format": "mini-swe-agent-1", "instance_id": task["instance_id"], "messages": messages}
    write_rows(Path("runs/first.traj.json"), [log])


@pytest.fixture
def programs(tmp_path, monkeypatch):
    (tmp_path / "tools/bin").mkdir(parents=True)
    for name, script in PROGRAMS.items():
        path = tmp_path / "tools/bin" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "tools/bin"), prepend=os.pathsep)
    monkeypatch.setenv("MY_API_KEY", "a key")
    with SilentModel() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        yield


@pytest.fixture
def published(arb, rows, empty_hub):
    for version in ("v1", *CURRENT_IDS):
        own = rows if version == "v1" else [each | {"id": f"{version}_{each['id']}"} for each in rows]
        samples = write_rows(Path("data/benchmark", version, "samples.jsonl"), own)
        arb("build-corpus", samples, "--out", f"data/corpus/{version}", "-j", 1)
        name = Path("releases", version, f"agent_retrieval_bench_{version}.tar.zst")
        bundle = forge(name, tree_of(Path("data")))
        empty_hub.add_commit({str(path): path.read_bytes() for path in bundle.parent.iterdir()})
        shutil.rmtree("data")
    shutil.rmtree("releases")


def accept_sheet(path):
    with path.open(newline="", encoding="utf-8-sig") as sheet:
        rows = [row | {"verdict": "valid"} for row in csv.DictReader(sheet)]
    with path.open("w", newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def accept_queue(arb, folder):
    verdicts = [f"{each['id']},valid\n" for each in read_rows(folder / "queue.jsonl")]
    Path("sheet.csv").write_text("sample_id,verdict\n" + "".join(verdicts))
    arb("audit", "import", folder / "queue.jsonl", "sheet.csv", "--log", folder / "verdicts.jsonl")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) and page != AUDITING], ids=lambda page: page.name
)
@pytest.mark.usefixtures("published", "programs", "swe_bench_run")
def test_every_command_of_a_page_succeeds(arb, page, repositories, tmp_path):
    copy_starter()
    if page.name == "README.md":
        [example] = blocks(page, "python")
        Path("mine.py").write_text(example)
    if page.name == "roles.md":
        repositories["pallets/click"].commit("Help with tests", {"src/click/testing.py": ""})
    if page.name == "agents.md":
        shutil.copytree(repositories["local/one"].path, ".", dirs_exist_ok=True)
    for line in [*TAKEN_FOR_GRANTED.get(page.name, []), *commands(page)]:
        if line.startswith("arb freeze v1.1"):
            accept_queue(arb, Path("data/work/v1_1"))
        if line.startswith("arb audit import"):
            accept_sheet(Path("sheet.csv"))
        if line.startswith("arb grow v1.2"):
            feature_history(repositories["pallets/click"], ["tariff"])
        outcome = arb(*arguments_of(line.replace("/path/to", str(tmp_path / "clones"))))
        assert "failed on" not in outcome.err
