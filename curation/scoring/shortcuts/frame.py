"""Open the files in the stack trace."""

from curation.retrieval.mentions import FileFinder
from curation.retrieval.protocol import Request
from curation.scoring.shortcut import Shortcut


def _files(request: Request) -> list[str]:
    return FileFinder(request.snapshot.files).in_frames(request.query.prose, request.roles)


SHORTCUT = Shortcut(name="frame", meaning="in the frames of the query's trace", files=_files)
