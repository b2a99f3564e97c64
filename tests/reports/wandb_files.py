"""Reading an offline W&B run."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32_768, 7


def records(run_folder):
    """A `.wandb` file is a LevelDB log of protobuf records, which may span blocks."""
    content, at, pending = next(run_folder.glob("*.wandb")).read_bytes(), HEADER, b""
    while at + HEADER <= len(content):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", content, at)
        pending += content[at + HEADER : at + HEADER + length]
        at += HEADER + length
        if kind in (1, 4):  # whole, or the last part
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {".".join(item.nested_key) or item.key: json.loads(item.value_json) for item in items}


def history(stored):
    return [values(record.history.item) for record in stored if record.HasField("history")]
