"""Settings that several papers' models share."""

from typing import Any

AS_PUBLISHED: dict[str, Any] = {"balance": "none", "mix": 0, "effects": False}
"""None of the instrument task's own help with rare classes and mixtures."""
AT_LOGIT_ZERO: dict[str, Any] = {"aggregation": "s1", "threshold": 0.5}
