"""What could make the scores of a version misleading: shortcuts, skew, leaks and overlap, and the gates on them."""
