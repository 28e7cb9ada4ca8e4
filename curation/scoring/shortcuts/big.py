"""Open the longest files."""

from collections.abc import Sequence

from curation.retrieval.protocol import Request
from curation.retrieval.retrievers.controls import Size
from curation.scoring.shortcut import TOP, Shortcut


def _files(request: Request) -> Sequence[str]:
    return Size().rank(request).files[:TOP]


SHORTCUT = Shortcut(name="big", meaning=f"one of the {TOP} with the most lines", files=_files)
