import socket
import time
from pathlib import Path

import pytest

from curation.core.errors import ServiceError
from curation.sandbox import process as sandbox_module
from curation.sandbox.host import base_python
from curation.sandbox.process import Limits, Sandbox

EITHER = pytest.mark.parametrize("isolated", [False, pytest.param(True, marks=pytest.mark.full)])


def python(tmp_path, code, isolated=True, network=False, programs=(), **limits):
    folders = {name: tmp_path / name for name in ("tree", "env")}
    for folder in folders.values():
        folder.mkdir(exist_ok=True)
    box = Sandbox(folders, isolated, [base_python(), *programs], limits=Limits(**limits))
    return box.run([base_python(), "-c", code], network=network)


@EITHER
def test_no_token_is_inherited(tmp_path, monkeypatch, isolated):
    monkeypatch.setenv("GITHUB_TOKEN", "planted")
    monkeypatch.setenv("INNOCENT", "planted")
    done = python(tmp_path, "import os; print(os.environ)", isolated)
    assert ("HOME" in done.output, "planted" in done.output) == (True, False)


@pytest.mark.full
def test_the_home_folder_and_a_toolchains_credentials_cannot_be_read(tmp_path, monkeypatch):
    home = tmp_path / "home"
    planted = [home / name for name in (".netrc", ".cargo/credentials.toml", "node/etc/npmrc")]
    for path in [*planted, home / ".cargo/bin/tool", home / "node/bin/other", home / "node/lib"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("planted" if path in planted else "visible")
        path.chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    programs = [str(home / ".cargo/bin/tool"), str(home / "node/bin/other")]
    paths = [*map(str, planted), *programs, str(home / "node/lib")]
    done = python(tmp_path, f"import subprocess; subprocess.run(['cat', *{paths}])", programs=programs)
    assert (done.output.count("visible"), "planted" in done.output) == (3, False)


@pytest.mark.full
def test_only_the_tree_can_be_written(tmp_path):
    attempt = "for p in {}:\n try: open(p, 'w'); print('wrote', p)\n except OSError: pass"
    places = ["inside", "../env/f", "../f", "/f", str(tmp_path / "outside")]
    assert python(tmp_path, attempt.format(places)).output == "wrote inside\n"
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["env", "inside", "tree"]


@pytest.mark.full
def test_a_listener_on_loopback_is_reached_only_with_the_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"import socket; socket.create_connection({listener.getsockname()}, 5)"
        assert "ConnectionRefusedError" in python(tmp_path, connect).output
        assert python(tmp_path, connect, network=True).exit_code == 0


def running(marker):
    def command_line(process):
        try:
            return process.read_bytes()
        except OSError:
            return b""

    return [p for p in Path("/proc").glob("[0-9]*/cmdline") if marker.encode() in command_line(p)]


@EITHER
def test_nothing_outlives_a_timeout(tmp_path, isolated):
    # Only a process namespace also catches a child that leaves its group.
    escape = "os.setsid()" if isolated else "pass"
    code = f"import os, time\nif not os.fork():\n {escape}; open('forked', 'w')\ntime.sleep(600) # {tmp_path}"
    assert python(tmp_path, code, isolated, seconds=2).stopped == "timeout"
    assert (tmp_path / "tree/forked").exists()
    for _ in range(100):
        if running(f"# {tmp_path}"):
            time.sleep(0.1)
    assert not running(f"# {tmp_path}")


@EITHER
def test_memory_and_output_are_limited(tmp_path, monkeypatch, isolated):
    assert "MemoryError" in python(tmp_path, "bytearray(2**30)", isolated, memory_gib=0.25).output
    monkeypatch.setattr(sandbox_module, "MAX_OUTPUT_BYTES", 1000)
    done = python(tmp_path, "while True: print('x' * 99)", isolated)
    assert (done.stopped, len(done.output)) == ("output_limit", 1000)


@pytest.mark.full
def test_a_masked_file_reads_as_empty(tmp_path):
    for name in ("node/etc/npmrc", "node/bin/node"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("planted")
        (tmp_path / name).chmod(0o755)
    code = f"print(repr(open({str(tmp_path / 'node/etc/npmrc')!r}).read()))"
    assert python(tmp_path, code, programs=[str(tmp_path / "node/bin/node")]).output == "''\n"


def test_a_machine_that_refuses_a_new_proc_is_found_out_before_any_run(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text(
        '#!/bin/sh\ncase "$*" in *--proc*) echo "Cannot mount proc"; exit 1;; esac\n'
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ServiceError, match="Cannot mount proc"):
        sandbox_module.require_bubblewrap()
