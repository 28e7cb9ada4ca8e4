"""The sample, and one definition per task."""
