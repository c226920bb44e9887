"""Random draws keyed by what they are for, so that they do not depend on the order of work."""

import hashlib
import json
import random


def digest(*parts: object) -> str:
    """A hash of JSON-like values that is the same on every machine."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def keyed(seed: int, *key: object) -> random.Random:
    return random.Random(int(digest(seed, *key), 16))
