"""How much of harder projects is proven with no settings. It takes about an hour, and resumes.

`--keep-named` is on, so that a proof whose trace names its gold is finished and can be counted apart.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from curation.repos.finder import RepoFinder, folder_name
from tools.speed.proofs import ARB, drawn, reproduce, rows_of

ROWS = "joyon1104/coding-agent-eval"
IMPORTED = {
    "fmtlib/fmt": "data/swebench_multi_origin.jsonl",
    "jqlang/jq": "data/swebench_multi_origin.jsonl",
    "preactjs/preact": "data/swebench_multi_origin.jsonl",
    "psf/requests": "data/swebench_lite_origin.jsonl",
}
MINED = ("catchorg/Catch2", "spf13/cobra")


def imported(repo, folder):
    source = folder / Path(IMPORTED[repo]).name
    source.write_bytes(RepoFinder.configured().get(ROWS).read_file("HEAD", IMPORTED[repo]))
    out = folder / f"{folder_name(repo)}.imported.jsonl"
    command = [*ARB, "import", source, "--task", "trace2code", "--repo", repo, "--out", out]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return rows_of(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="*", default=[*IMPORTED, *MINED])
    parser.add_argument("--folder", type=Path, default=Path("work/figures/projects"))
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    variables = dict(os.environ)
    for repo in arguments.repos:
        rows = imported(repo, folder) if repo in IMPORTED else drawn(repo, folder, variables)[-10:]
        tried = reproduce(rows, folder, folder_name(repo), variables, "--keep-named").values()
        kept = [each.sample for each in tried if each.sample]
        named = sum(bool(sample["metadata"]["evidence"].get("names_gold")) for sample in kept)
        seconds = sum(each.cost["total"] for each in tried) / len(rows)
        drops = json.dumps(sorted(each.outcome for each in tried if not each.sample))
        print(f"| {repo} | {len(kept)} of {len(rows)} | {named} | {seconds:.0f} | {drops} |", flush=True)


if __name__ == "__main__":
    main()
