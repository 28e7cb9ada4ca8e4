"""A real scheduler and two worker processes on loopback, each with a cache of its own."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from curation.core.cluster import Cluster
from curation.core.errors import ServiceError
from tests.support.repos import SHOP
from tests.support.samples import read_rows

pytestmark = pytest.mark.full
TEST = "tests/test_shipping.py"


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    dask = [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", address.split(":")[1], *quiet])]
    for name in ("w1", "w2"):
        (tmp_path / name).mkdir()
        env = os.environ | {
            "ARB_CACHE": str(tmp_path / name / "cache"),
            "ARB_REPOS": str(tmp_path / name / "none"),
        }
        processes.append(
            subprocess.Popen(
                [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *quiet], env=env, cwd=name
            )
        )
    try:
        with distributed.Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(
    arb, repo, local_pytest, cluster, monkeypatch, tmp_path
):
    address, workers = cluster
    repo.commit("Open the shop", SHOP)
    for rate, word in enumerate(("light", "heavy", "bulky"), 5):
        check = f"from shop.shipping import shipping_cost\n\n\ndef test_{word}():\n    assert shipping_cost(1) == {rate}, '{word} {word}'\n"
        repo.commit(word, {"shop/shipping.py": SHOP["shop/shipping.py"].replace("4", str(rate)), TEST: check})
    arb("mine", "acme/shop", "--task", "trace2code", "--out", "c.jsonl")

    def everything(name, *flags):
        monkeypatch.setenv("ARB_CACHE", str(tmp_path / name / "cache"))
        arb("reproduce", "c.jsonl", "--out", f"{name}/p.jsonl", "--no-sandbox", "--repeats", 1, *flags)
        arb("freeze", "v1", f"{name}/p.jsonl", "--allow-unaudited", "--root", name)
        agent = (
            "--agent",
            "echo >> shop/prices.py",
            "--prompt",
            "hint",
            "--limit-samples",
            1,
            "--no-sandbox",
        )
        arb("eval-agent", f"{name}/p.jsonl", *agent, "--out", f"{name}/agent", *flags)
        attempts = [row | {"seconds": 0} for row in read_rows(Path(name, "agent/details.jsonl"))]
        return (
            read_rows(Path(name, "p.jsonl")),
            attempts,
            arb("release", "v1", "--root", name, "--json", *flags).json["sha256"],
        )

    def kill_the_first_to_work():
        for _ in range(2400):
            for name, worker in zip(("w1", "w2"), workers, strict=True):
                if (tmp_path / name / "cache/environments").exists():
                    return worker.kill()
            time.sleep(0.05)
        return None

    threading.Thread(target=kill_the_first_to_work, daemon=True).start()
    remote = everything("remote", "--scheduler", address)
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert not (tmp_path / "remote/cache/environments").exists()
    assert (len(remote[0]), remote) == (3, everything("local", "--jobs", 1))


def test_the_loss_of_the_last_worker_is_told_and_ends_the_run(cluster, monkeypatch, capsys):
    address, workers = cluster
    monkeypatch.setattr("curation.core.cluster.SECONDS_WITHOUT_WORKERS", 1)
    with Cluster(address) as remote, pytest.raises(ServiceError, match="no worker left"):
        threading.Timer(1, lambda: [worker.kill() for worker in workers]).start()
        list(remote.map(time.sleep, [600]))
    assert "last worker is gone" in capsys.readouterr().err
