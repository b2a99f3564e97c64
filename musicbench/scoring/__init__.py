"""Predictions and references in, per-item outcomes and metrics out. Nothing here imports torch."""
