"""What we take from mirdata, whose import would set every library's logging to INFO."""

import logging

_placeholder = logging.NullHandler()  # `basicConfig` leaves a logger with a handler alone
logging.root.addHandler(_placeholder)
try:
    from mirdata import core
    from mirdata.download_utils import RemoteFileMetadata, extractall_unicode
finally:
    logging.root.removeHandler(_placeholder)

__all__ = ["RemoteFileMetadata", "core", "extractall_unicode"]
