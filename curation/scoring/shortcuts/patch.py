"""Open the other files of the patch under review."""

from curation.scoring.shortcut import Shortcut

SHORTCUT = Shortcut(
    name="patch", meaning="a file of the patch under review", files=lambda request: request.query.patch_files
)
