"""Generated music with exact labels for every task."""
