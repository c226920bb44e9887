"""Whether one ranker beats another on the same users."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

from agentcf.evaluation.intervals import interval
from agentcf.evaluation.metrics import Floats

POWER = 0.8
FEWEST_USERS = 20


def compare(
    values: Mapping[str, Floats], pairs: Sequence[tuple[str, str]], margin: float
) -> list[dict[str, Any]]:
    """Paired differences. The verdict uses intervals widened for the number of pairs (Bonferroni)."""
    level = 1 - 0.05 / max(1, len(pairs))
    z = NormalDist().inv_cdf((1 + level) / 2)
    rows = []
    for first, second in pairs:
        gaps = values[first] - values[second]
        mean, spread = float(gaps.mean()), float(gaps.std(ddof=1)) if len(gaps) > 1 else 0.0
        # This far into the tails, a few thousand resamples are less steady than the normal curve.
        reach = z * spread / math.sqrt(len(gaps)) * (1 + (z * z + 1) / (4 * max(1, len(gaps) - 1)))
        low, high = mean - reach, mean + reach
        row: dict[str, Any] = {"ranker": first, "against": second, "difference": interval(gaps)}
        row["corrected"] = {"mean": round(mean, 6), "low": round(low, 6), "high": round(high, 6)}
        enough = len(gaps) >= FEWEST_USERS
        if enough and (low > 0 or high < 0):
            row["verdict"] = "better" if low > 0 else "worse"
        elif enough and -margin < low and high < margin:
            row["verdict"] = "equivalent"
        else:
            needed = ((z + NormalDist().inv_cdf(POWER)) * spread / max(abs(mean), margin)) ** 2
            row |= {
                "verdict": "too few users",
                "users_needed": max(FEWEST_USERS, len(gaps) + 1, math.ceil(needed)),
            }
        rows.append(row)
    return rows


def in_words(rows: Sequence[Mapping[str, Any]], margin: float) -> list[str]:
    """One sentence for each ranker and verdict."""
    phrases = {
        "better": "is better than",
        "worse": "is worse than",
        "equivalent": f"is equivalent, within {margin:g}, to",
        "too few users": "cannot be told, with this many users, from",
    }
    sentences = []
    for ranker in dict.fromkeys(row["ranker"] for row in rows):
        for verdict, phrase in phrases.items():
            if others := [r["against"] for r in rows if (r["ranker"], r["verdict"]) == (ranker, verdict)]:
                sentences.append(f"{ranker} {phrase} {', '.join(others)}.")
    return sentences
