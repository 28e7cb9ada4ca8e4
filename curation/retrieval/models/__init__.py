"""Embedding and reranking models, local and remote."""
