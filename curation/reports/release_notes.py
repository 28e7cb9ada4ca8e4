"""What changed between two versions, as Markdown."""

from curation.reports import markdown
from curation.samples.frozen import Frozen
from curation.versions.diff import diff_tables


def release_notes(old: Frozen, new: Frozen) -> str:
    parts = [f"# From {old.version.name} to {new.version.name}\n"]
    parts += [f"> {caution}\n" for caution in new.cautions]
    parts += [markdown.section(table) for table in diff_tables(old, new)]
    return "\n".join(parts)
