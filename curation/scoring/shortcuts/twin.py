"""Open `foo_test.go` for `foo.go`, and the reverse."""

from collections.abc import Sequence

from curation.retrieval.protocol import Request
from curation.retrieval.retrievers.controls import Twin
from curation.scoring.shortcut import Shortcut


def _files(request: Request) -> Sequence[str]:
    return Twin().rank(request).files


SHORTCUT = Shortcut(
    name="twin", meaning="named like a file that the query gives or has in a frame", files=_files
)
