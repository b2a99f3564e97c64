"""`run`, `eval` and `predict`: from a request to result folders."""
