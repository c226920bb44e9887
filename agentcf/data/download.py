from pathlib import Path


def cached(name: str) -> Path | None:
    return None
