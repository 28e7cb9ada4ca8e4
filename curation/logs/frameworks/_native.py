"""What the tests of C and C++ programs print, whichever library runs them."""

import re

from curation.logs.frameworks._plain import PlainFramework

CRASH = re.compile(
    r"Assertion .{0,500}?failed|terminate called|terminating (?:with|due)|ERROR: \w++(?<=Sanitizer)|runtime error: "
    r"|Segmentation fault|SIG(?:SEGV|ABRT|BUS|FPE|ILL)|Aborted|Check failed"
)


class NativeFramework(PlainFramework):
    # As sanitizers and GoogleTest print a stack.
    frame_line = re.compile(r"\s++(?:#\d++ )?0x[\w…]++:? ")
    harness = re.compile(r" (?:testing|Catch)::|__libc_start| _start\b")
