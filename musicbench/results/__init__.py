"""A result: one folder with the record, predictions, per-item outcomes and figures."""
