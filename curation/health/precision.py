"""How often proposed gold was right, for the hard samples and for the others apart."""

from collections.abc import Mapping, Sequence

from curation.samples.sample import Sample
from curation.scoring.tagging import HARD, Tags
from curation.workspace.manifest import Tally

OTHER = "other"


def by_hardness(was_right: Mapping[str, bool], tags: Tags) -> dict[str, Tally]:
    """Takes the outcomes by sample id. A sample that has no tags is in neither group."""
    groups: dict[str, list[bool]] = {}
    for sample_id in was_right.keys() & tags.keys():
        groups.setdefault(OTHER if tags[sample_id] else HARD, []).append(was_right[sample_id])
    return {name: Tally(checked=len(groups[name]), right=sum(groups[name])) for name in sorted(groups)}


def borne_out_by_proofs(samples: Sequence[Sample]) -> dict[str, bool]:
    """Whether its proof left the mined gold as it was, for each proven sample that records it."""
    mined = {sample.id: sample.evidence.get("mined") for sample in samples if sample.is_proven}
    return {
        sample.id: set(was["gold"]) == set(sample.gold_files)
        for sample in samples
        if isinstance(was := mined.get(sample.id), dict) and "gold" in was
    }
