"""When a query was written, which decides how much it can know of its answer."""

from enum import StrEnum

# The key of `metadata` that holds a member of `Written`.
QUERY_WRITTEN = "query_written"


class Written(StrEnum):
    # The text is known to be as it read before the fix was proposed.
    BEFORE_FIX = "before_fix"
    # A real report, which may have been edited since.
    UNKNOWN = "unknown"
    # By someone who knew the fix, as a commit message is.
    WITH_HINDSIGHT = "with_hindsight"
