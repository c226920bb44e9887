"""Made-up logs of any size."""

import numpy as np
import polars as pl

WORDS = pl.Series(
    f"{a}{b}"
    for a in ("mar", "sol", "ven", "tor", "lin", "bra", "cal", "dor")
    for b in ("ka", "mo", "ti", "nu")
)


def log(users: int, length: int, items: int) -> pl.DataFrame:
    """Each user adopts `length` distinct items. One best-seller takes about 5% of the rows."""
    rng = np.random.default_rng(0)
    band = items // length
    chosen = np.arange(length) * band + (band * rng.random((users, length)) ** 2).astype(int) + 1
    chosen[rng.random(users) < 0.05 * length, 0] = 0
    chosen = rng.permuted(chosen, axis=1).ravel()
    words = [WORDS.gather(chosen // len(WORDS) ** n % len(WORDS)) for n in range(4)]
    return pl.DataFrame(
        {
            "user_id": np.repeat(np.arange(users), length),
            "item_id": chosen,
            "timestamp": 1_700_000_000 + np.sort(rng.integers(10**7, size=(users, length))).ravel(),
            "rating": rng.integers(4, 6, len(chosen)),
            "title": words[3] + " " + words[2] + " " + words[1] + " " + words[0],
            "category": words[0],
        }
    )
