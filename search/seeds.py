"""Seeds that come from what a thing is, never from when or where it runs."""

import hashlib
import json


def derive_seed(*identity: object) -> int:
    digest = hashlib.sha256(json.dumps(identity).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
