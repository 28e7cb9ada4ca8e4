import hashlib
from pathlib import Path

from curation.samples.frozen import load_frozen
from curation.workspace.version import Version

PROJECT = Path(__file__).parent.parent


def test_the_starter_never_changes():
    """The manifest pins every other file, and loading checks them."""
    manifest = (PROJECT / "benchmark/v1/manifest.json").read_bytes()
    assert (
        hashlib.sha256(manifest).hexdigest()
        == "413029d5ce95b4982f8a5c835850f276b8d4f094c0656285645616dc6dd97ec0"
    )
    assert load_frozen(Version(PROJECT, "v1")).is_starter


def test_it_is_strictly_valid_against_the_history_that_ships_with_it(arb):
    [report] = arb("validate", "--strict", PROJECT / "benchmark/v1").json
    assert report["gold_checked"] == report["total"] == 38
