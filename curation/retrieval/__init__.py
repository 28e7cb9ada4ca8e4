"""The Retriever protocol, and one module per retriever."""
