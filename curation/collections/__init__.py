"""Text collections with graded relevance: CoREB and BEIR."""
