"""Prediction files and their patches, as people hand them over."""

from pathlib import Path

import pytest

from curation.agents.patches import apply_patch, make_patch
from curation.agents.swebench import read_predictions
from curation.core.errors import DataError
from curation.repos.patches import patched
from curation.samples.sample import Sample
from curation.sandbox.tree import File
from tests.support.samples import row, write_rows


def tree(**texts):
    return {name: File(text.encode(), "100644") for name, text in texts.items()}


@pytest.mark.parametrize("files_end_in", ["\n", "\r\n"])
@pytest.mark.parametrize("saved_with", [b"\n", b"\r\n"])
def test_a_patch_applies_whatever_its_line_ends(repo, finder, files_end_in, saved_with):
    before, after = (text.replace("\n", files_end_in) for text in ("one\ntwo\n", "one\nthree\n"))
    patch = make_patch(tree(a=before), tree(a=after)).replace(b"\n", saved_with)
    assert apply_patch(tree(a=before), patch) == tree(a=after)
    base = repo.commit("Start", {"a": before})
    with patched(finder.get("acme/shop"), base, [patch.decode()]) as result:
        assert result.repository.run("show", f"{result.commits[0]}:a") == after.encode()


def test_predictions_for_other_instances_are_passed_over_unless_they_are_all():
    sample = Sample(row("ours"))
    predictions = [{"instance_id": name, "model_patch": name} for name in ("theirs", "ours")]
    assert read_predictions(write_rows(Path("p.jsonl"), predictions), [sample]) == {"ours": "ours"}
    with pytest.raises(DataError, match="only for unknown instances: theirs"):
        read_predictions(write_rows(Path("p.jsonl"), predictions[:1]), [sample])
