import socket
import time

import psutil
import pytest

from curation.core.errors import ServiceError
from curation.sandbox import limits as limits_module
from curation.sandbox import process as sandbox_module
from curation.sandbox.cures import cure_for_failing_bubblewrap
from curation.sandbox.host import base_python
from curation.sandbox.limits import Limits
from curation.sandbox.process import Sandbox

EITHER = pytest.mark.parametrize("isolated", [False, pytest.param(True, marks=pytest.mark.full)])


def python(tmp_path, code, isolated=True, network="none", programs=(), **limits):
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
    for path in [*planted, home / ".cargo/bin/tool", home / "node/bin/other", home / "node/include/node"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("planted" if path in planted else "visible")
        path.chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    programs = [str(home / ".cargo/bin/tool"), str(home / "node/bin/other")]
    paths = [*map(str, planted), *programs, str(home / "node/include/node")]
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
        assert python(tmp_path, connect, network="all").exit_code == 0


def running(marker):
    return [
        each for each in psutil.process_iter(["cmdline"]) if marker in " ".join(each.info["cmdline"] or ())
    ]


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
    for module in (sandbox_module, limits_module):
        monkeypatch.setattr(module, "MAX_OUTPUT_BYTES", 1000)
    done = python(tmp_path, "while True: print('x' * 99)", isolated)
    assert (done.stopped, len(done.output)) == ("output_limit", 1000)


@pytest.mark.full
def test_a_masked_file_reads_as_empty(tmp_path):
    for name in ("node/etc/npmrc", "node/bin/node", "node/include/node"):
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


@pytest.mark.parametrize(
    ("sign", "content", "cure"),
    [
        ("run/.containerenv", "", "unmask=ALL"),
        (".dockerenv", "", "systempaths=unconfined"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "bwrap-userns-restrict"),
        ("proc/sys/user/max_user_namespaces", "0\n", "sysctl user.max_user_namespaces"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "Run arb in its container"),
    ],
)
def test_the_cure_fits_the_machine(tmp_path, sign, content, cure):
    plant(tmp_path, {sign: content})
    assert cure in cure_for_failing_bubblewrap(tmp_path)


def plant(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755)


def all_that_shows(tmp_path, folder, program):
    code = f"from pathlib import Path\nfor p in Path({str(folder)!r}).rglob('*'): p.is_file() and print(p.read_text())"
    return python(tmp_path, code, programs=[str(folder / program)]).output


@pytest.mark.full
@pytest.mark.parametrize(
    ("program", "hidden", "shown"),
    [
        ("bin/x", [".git/HEAD", "lib/fixed.rb", "bin/deploy"], []),
        ("tools/bin/x", [".git/HEAD", "tools/lib/fixed.rb", "tools/.env"], []),
        ("bin/x", ["notes.txt"], ["lib/x.so"]),
        ("bin/x", [".git/HEAD", "shop/fixed.py"], ["pyvenv.cfg", "lib/python3.11/site-packages/x.py"]),
        ("versions/3/bin/x", [".git/HEAD"], ["versions/3/lib/python3.11/os.py", "versions/3/ssl/cert.pem"]),
    ],
    ids=["a project", "a folder of one", "an unpacked archive", "a project that is its own venv", "pyenv"],
)
def test_a_program_brings_its_installation_and_never_a_project(tmp_path, program, hidden, shown):
    project = tmp_path / "project"
    plant(project, dict.fromkeys([".env", *hidden], "planted") | dict.fromkeys([program, *shown], "visible"))
    assert all_that_shows(tmp_path, project, program).split() == ["visible"] * (1 + len(shown))


@pytest.mark.full
def test_mavens_settings_keep_only_their_mirrors(tmp_path):
    settings = """<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0">
      <servers><server><password>planted</password></server></servers>
      <mirrors><mirror><url>https://me:planted@mirror.example/maven</url></mirror></mirrors>
    </settings>"""
    files = {"conf/settings.xml": settings, "conf/settings-security.xml": "planted"}
    plant(tmp_path / "maven", {"bin/mvn": "", "boot/plexus-classworlds-2.jar": "", **files})
    output = all_that_shows(tmp_path, tmp_path / "maven", "bin/mvn")
    assert ("<url>https://mirror.example/maven</url>" in output, "planted" in output) == (True, False)


@EITHER
def test_processes_and_the_disk_are_limited(tmp_path, monkeypatch, isolated):
    monkeypatch.setattr(limits_module, "MAX_PROCESSES", 10)
    forking = "import os, time\nfor _ in range(4): os.fork()\ntime.sleep(600)"
    assert python(tmp_path, forking, isolated).stopped == "process_limit"
    writing = "import time\nfor n in range(900): open(f'{n}', 'wb').write(b'x' * 2**20); time.sleep(0.02)"
    assert python(tmp_path, writing, isolated, disk_gib=0.01).stopped == "disk_limit"
    # What was there before is not counted.
    time.sleep(1.1)
    assert not python(tmp_path, "import time; time.sleep(0.5)", isolated, disk_gib=0.001).failed
