"""`arb grow`: from a list of repositories to a queue that is ready for audit, unattended.

`growth` is the loop. A `lanes.Lane` is one task of one repository, `wants` says what is still lacking, and `status`
is what a curator sees of it.
"""
