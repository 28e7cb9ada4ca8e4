"""The rules of a recipe that its field types alone do not state."""

from pathlib import Path

import pytest

from curation.core.errors import DataError
from curation.scoring.recipe_names import load_checked_recipe
from curation.workspace.recipe import Range
from curation.workspace.version import Version


def recipe_of(text):
    version = Version(Path(), "v1")
    version.releases.mkdir(parents=True)
    (version.releases / "release.toml").write_text(text)
    return load_checked_recipe(version)


def test_each_form_of_a_target_is_read():
    recipe = recipe_of('[targets]\ncode2test = 3.0\ntrace2code = {min = 2}\nabstention = "unchanged"\n')
    assert recipe.targets == {"code2test": 3, "trace2code": Range(min=2), "abstention": "unchanged"}


def test_any_registered_task_can_have_a_target():
    assert recipe_of("[targets]\nissue2code = 3\n").targets == {"issue2code": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[splits]\nby = "time"\n', r"release.toml:1: splits.cutoff: is required"),
        ('[splits]\nby = "time"\ncutoff = "soon"\n', r":3: splits.cutoff: 'soon' is not a date"),
        ("[gates]\nmax_overlap = 0\n", r":1: gates: 'overlap_with' is a dependency of 'max_overlap'"),
        ("[targets]\ncode2tests = 1\n", r":1: targets: 'code2tests' is not one of"),
        ('[targets]\ncode2test = "many"\n', r":2: targets.code2test: 'many' is not a count"),
        ('[sources]\nshop = "x"\n', r":1: sources: 'shop' is not a repository name"),
        ('baselines = [{retriever = "bm25", label = "x"}]\n', r":1: baselines.0.label: is unknown"),
        ('protocol = "just"\n', r":1: protocol: 'just' is not one of fair, published"),
        ("[balance]\nmax_shortcut_share.cold = 0\n", r":2: balance.max_shortcut_share: 'cold' is not one of"),
        ("[balance]\nmax_shortcut_share = 2\n", r":2: balance.max_shortcut_share: 2 is not a share"),
        ('path = "x"\n', r":1: path: is unknown"),
    ],
)
def test_a_broken_rule_is_named_with_its_line_and_field(text, message):
    with pytest.raises(DataError, match=message):
        recipe_of(text)
