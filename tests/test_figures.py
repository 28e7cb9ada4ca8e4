"""`make figures` has a place for all that it measures, and changes nothing else."""

import re
from pathlib import Path

from tools.figures.__main__ import BLOCK, PAGES, PARTS, with_blocks
from tools.pins import PINS, PROJECT
from tools.tables import table


def test_a_block_is_replaced_and_the_rest_of_the_page_stays():
    page = "A\n<!-- figures: one -->\nold\n<!-- end -->\nB\n<!-- figures: two -->\n<!-- end -->\n"
    new = table(["System", "MRR"], [[r"a\1", 0.5]])
    assert new == "| System | MRR |\n|---|---:|\n| a\\1 | 0.5 |"
    assert with_blocks(page, {"one": new}) == page.replace("old", new)


def test_each_block_of_the_manual_is_filled_in_by_a_part():
    code = "".join(Path(PROJECT, f"tools/figures/{part}.py").read_text() for part in PARTS)
    blocks = [found for page in PAGES for found in BLOCK.finditer(page.read_text())]
    assert [
        found[2] for found in blocks if f'"{found[2]}"' not in code or found[0] == found[1] + found[3]
    ] == []


def test_each_pin_is_a_whole_commit_id():
    assert [name for name, commit in PINS.items() if not re.fullmatch(r"[0-9a-f]{40}", commit)] == []
