"""What to type where the sandbox does not start."""

import sys
from pathlib import Path

_IN_THE_CONTAINER = "Run arb in its container, as docs/installing.md shows."
_PODMAN = "--security-opt unmask=ALL"
_DOCKER = "--security-opt systempaths=unconfined --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
_APPARMOR = (
    "sudo apt install apparmor-profiles && "
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)


def cure_for_missing_bubblewrap() -> str:
    if sys.platform != "linux":
        return f"It runs only on Linux. {_IN_THE_CONTAINER}"
    return "Run `sudo apt install bubblewrap`, or `sudo dnf install bubblewrap`."


def cure_for_failing_bubblewrap(root: Path = Path("/")) -> str:
    """The first cause that this machine shows."""

    def setting(name: str) -> str:
        path = root / "proc/sys" / name.replace(".", "/")
        return path.read_text().strip() if path.exists() else ""

    if (root / "run/.containerenv").exists():
        return f"Start this container with `podman run {_PODMAN}`."
    if (root / ".dockerenv").exists():
        return f"Start this container with `docker run {_DOCKER}`."
    if setting("kernel.apparmor_restrict_unprivileged_userns") == "1":
        return f"AppArmor stops it. Run `{_APPARMOR}`."
    for name, value in (("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15_000)):
        if setting(name) == "0":
            return f"User namespaces are off. Run `sudo sysctl {name}={value}`."
    return f"It needs user namespaces and a /proc of its own. {_IN_THE_CONTAINER}"
