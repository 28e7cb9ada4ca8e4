"""One module per retriever, each with `RETRIEVERS`: its names, and what builds it."""
