"""`arb grow`: from a list of repositories to a queue that is ready for audit, unattended.

`growth` takes the steps. `targets` says what is still lacking, `candidates` mines, `scheduler` chooses the next proof,
and `status` is what a curator sees.
"""
