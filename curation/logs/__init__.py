"""Reading test and CI output: failures, frames and cleaning."""
