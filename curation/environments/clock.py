"""Setting the tests' clock back to the commit's day."""

import re
from datetime import UTC, date, datetime

from curation.environments.conda import conda_prefix
from curation.environments.toolchains import Toolchain


def days_since(day: date) -> int:
    return (datetime.now(UTC).date() - day).days


def mentions_year(output: str, day: date | None = None) -> bool:
    """Whether the output holds the year of that day, or of today."""
    return re.search(rf"(?<!\d){(day or datetime.now(UTC)).year}(?!\d)", output) is not None


def faketime() -> Toolchain:
    """Returns libfaketime, which answers in the C library's place when a program asks for the time."""
    prefix = conda_prefix("libfaketime", "")
    return Toolchain("libfaketime", "", prefix / "bin/faketime", prefix)


def faketime_variables(library: Toolchain, day: date) -> dict[str, str]:
    return {
        "LD_PRELOAD": str(library.home / "lib/faketime/libfaketime.so.1"),
        "FAKETIME": f"-{days_since(day)}d",
        # Timers and compilers need the true clock and the true times of files.
        "DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }
