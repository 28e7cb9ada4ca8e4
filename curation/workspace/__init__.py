"""Where a version's files live, its recipe, and the guard on frozen folders."""
