"""The samples that the speed benchmark works on, mined from pinned repositories."""

import shutil
from dataclasses import dataclass

from curation.core.files import write_file
from curation.core.jsonl import write_jsonl
from curation.samples.reading import load_samples
from curation.versions.freeze import write_version
from curation.workspace.version import Version
from tools.pins import pinned
from tools.running import arb


@dataclass(frozen=True)
class Share:
    """The newest `count` code2test samples of a repository, which are all from `since` on."""

    repo: str
    count: int
    since: str


# Only for the manual's figures.
SET_ASIDE = [
    Share("go-chi/chi", 15, "2021-01-01"),
    Share("python-attrs/attrs", 15, "2024-01-01"),
    Share("fastify/fastify", 15, "2025-06-01"),
    Share("hyperium/hyper", 15, "2022-01-01"),
]
WORKLOADS = {
    "large": [
        Share("gin-gonic/gin", 40, "2021-01-01"),
        Share("pallets/click", 30, "2024-01-01"),
        Share("tokio-rs/tokio", 20, "2025-09-01"),
        Share("vitejs/vite", 10, "2026-06-01"),
    ],
    "small": [Share("gin-gonic/gin", 30, "2021-01-01"), Share("pallets/click", 30, "2024-01-01")],
}


def new_workspace(folder, samples, protocol="published", profile="published"):
    """Empties the folder, and freezes the samples as `data/benchmark/v1` in it."""
    shutil.rmtree(folder, ignore_errors=True)
    version = Version(folder / "data", "v1")
    write_version(version, samples)
    write_file(version.releases / "release.toml", f'protocol = "{protocol}"\nprofile = "{profile}"\n')


def mined(shares, folder):
    """The workload's samples, and one more for a child version."""
    pinned(*(share.repo for share in shares))
    if not (folder / "extra.jsonl").exists():
        chosen = []
        for share in shares:
            out = folder / f"{share.repo.partition('/')[2]}.jsonl"
            arb("mine", share.repo, "--task", "code2test", "--since", share.since, "--out", out)
            newest = sorted(
                load_samples([out]), key=lambda sample: sample.metadata["merged_at"], reverse=True
            )
            chosen += newest[: share.count]
            extra = newest[share.count]
        write_jsonl(folder / "samples.jsonl", (sample.row for sample in chosen))
        write_jsonl(folder / "extra.jsonl", [extra.row])
    return load_samples([folder / "samples.jsonl"]), load_samples([folder / "extra.jsonl"])
