"""Ruby's backtraces."""

import re

from curation.logs.frameworks._plain import PlainFramework


class RubyFramework(PlainFramework):
    frame_line = re.compile(r"\s*+(?:# )?(?:<internal:|[A-Za-z]:)?[^\s:]++:\d++(?::in |$)")
    harness = re.compile(r"/(?:rspec|minitest|test-unit|bundler)-[\w.-]++/|/bin/(?:rspec|bundle):|<internal:")
    # Of the source that test-unit lists, only the line with an arrow stays.
    filler = re.compile(r" {4,6}+\d++:(?: |$)")
