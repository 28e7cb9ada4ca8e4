"""Building, verifying, exporting and publishing a bundle."""
