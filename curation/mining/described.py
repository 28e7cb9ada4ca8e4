"""Gates for the miners whose query is a change's own description, and whose gold is what it edited."""

from collections.abc import Iterable

from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.languages.roles import Role
from curation.mining.analysis import ChangeAnalysis
from curation.mining.moves import only_moved_or_renumbered
from curation.mining.text import is_placeholder_title, telling_words
from curation.repos.diffs import FileChange


def check_title(analysis: ChangeAnalysis) -> Drop | None:
    """Drops a placeholder title, and one of filler words alone that no description makes up for."""
    is_filler = not telling_words(analysis.title) and not analysis.is_explained
    if is_placeholder_title(analysis.title) or is_filler:
        return analysis.drop(Reason.TITLE_SAYS_NOTHING, analysis.title)
    return None


def rewritten(analysis: ChangeAnalysis, files: Iterable[FileChange]) -> list[FileChange]:
    """Those of the files in which more happened than that code moved or was renumbered."""
    sources = analysis.files(Role.SOURCE)
    return [
        file
        for file in files
        if not only_moved_or_renumbered(file.path, analysis.hunks, is_source=file in sources)
    ]
