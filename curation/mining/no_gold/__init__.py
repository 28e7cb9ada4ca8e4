"""Samples that no file answers. `flaky_ci` and `outside_cause` find natural ones, and `wrong_repo` makes some up."""
