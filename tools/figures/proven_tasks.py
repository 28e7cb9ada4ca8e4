"""Proofs of code2test and edit2ripple: one default `grow` of eight repositories. It takes about an hour, and resumes.

fastapi, gin and zod were set aside while the proofs were tuned.
"""

import argparse
import subprocess
from pathlib import Path

from tools.speed.proofs import ARB

TUNED_ON = ("pallets/click", "pytest-dev/pytest", "clap-rs/clap", "google/gson", "axios/axios")
SET_ASIDE = ("fastapi/fastapi", "gin-gonic/gin", "colinhacks/zod")
RECIPE = """\
[targets]
code2test = 100
edit2ripple = 40

[proof]
code2test = "required"
edit2ripple = "required"

[balance]
min_languages = 4
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/proven-tasks"))
    root = parser.parse_args().folder.absolute()
    (root / "releases/v1").mkdir(parents=True, exist_ok=True)
    (root / "releases/v1/release.toml").write_text(RECIPE)
    subprocess.run([*ARB, "grow", "v1", *TUNED_ON, *SET_ASIDE, "--root", root], check=True)


if __name__ == "__main__":
    main()
