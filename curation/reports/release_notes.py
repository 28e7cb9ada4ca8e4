"""What changed between two versions, as Markdown."""

from curation.reports.tables import table_to_markdown
from curation.samples.frozen import Frozen
from curation.versions.diff import diff_tables


def release_notes(old: Frozen, new: Frozen) -> str:
    title = f"# From {old.version.name} to {new.version.name}\n"
    return "\n".join(
        [title, *(f"> {c}\n" for c in new.cautions), *(table_to_markdown(t) for t in diff_tables(old, new))]
    )
