"""Measures the manual's figures, and writes them into its pages: `make figures [PARTS="NAME..."]`.

A part is a module here with a function `measure`, which takes a folder and returns blocks of Markdown by name. A page
has each block between `<!-- figures: NAME -->` and `<!-- end -->`. Work is kept by the digest of arb's code, so a
rerun goes on from where it was, and never mixes two states of the code.
"""

import argparse
import re
import sys
import time
from importlib import import_module

from curation.core.files import locked, write_file
from curation.core.jsonl import write_json
from curation.core.resources import code_digest
from tools.pins import PROJECT
from tools.running import json_of

# `growth`, `speed` and `embedding` go by the clock, and need a machine that does nothing else.
PARTS = (
    "leaderboard published issues graded proven_gold flaky reviews roles logs agents spot_checks scheduler "
    "growth speed training embedding"
).split()
PAGES = [PROJECT / "README.md", PROJECT / "docs/performance.md"]
BLOCK = re.compile(r"(?s)(<!-- figures: (\S+) -->\n).*?(<!-- end -->)")


def with_blocks(page, blocks):
    return BLOCK.sub(
        lambda found: f"{found[1]}{blocks[found[2]]}\n{found[3]}" if found[2] in blocks else found[0], page
    )


def write_blocks(blocks):
    placed = {found[2] for page in PAGES for found in BLOCK.finditer(page.read_text())}
    if homeless := blocks.keys() - placed:
        sys.exit(f"No page has a place for {', '.join(sorted(homeless))}.")
    for page in PAGES:
        with locked(page):
            write_file(page, with_blocks(page.read_text(), blocks))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Default: all of {', '.join(PARTS)}.")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    work = PROJECT / "work/figures" / code_digest("")
    for part in parts:
        result = work / part / "blocks.json"
        started = time.monotonic()
        if not result.exists():
            result.parent.mkdir(parents=True, exist_ok=True)
            write_json(result, import_module(f"tools.figures.{part}").measure(result.parent))
        write_blocks(json_of(result))
        print(
            f"{part}: {time.monotonic() - started:.0f} s", *json_of(result).values(), sep="\n\n", flush=True
        )


if __name__ == "__main__":
    main()
