"""The settings of a proof. Every command that proves takes its defaults from here."""

from dataclasses import dataclass, field

from curation.sandbox.process import SandboxOptions


@dataclass(frozen=True, kw_only=True)
class ProofOptions:
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)
    # How often each side runs before a test counts as stable.
    repeats: int = 3
    # The most runs spent on hunks, for one sample.
    hunk_runs: int = 8
    # Run again what may have failed by its environment or by chance, even where neighbouring commits have failed.
    retry: bool = False
    # Keep a trace that names its gold, and tag it.
    keep_named: bool = False
