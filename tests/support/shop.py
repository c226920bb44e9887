"""A made-up shop in which each customer mostly keeps to one kind of thing."""

import random

import polars as pl

KINDS = ("jazz", "gardening", "crime", "baking", "astronomy", "sailing")
NOUNS = ("guide", "collection", "handbook", "album", "journal", "primer", "treasury", "almanac")
DAY = 86_400


def shop(users=60, items=72, length=8, seed=0, ratings=False):
    """Low item numbers are the more popular. With ratings, users also dislike things of other kinds."""
    rng = random.Random(seed)
    rows = []
    for user in range(users):
        own = range(user % len(KINDS), items, len(KINDS))
        liked = sorted(own, key=lambda item: rng.expovariate(1) * (item + 12))[:length]
        rng.shuffle(liked)
        rated = [(item, rng.choice((4, 5))) for item in liked]
        if ratings:
            for item in rng.sample([item for item in range(items // 2) if item not in own], 4):
                rated.insert(rng.randrange(len(rated) + 1), (item, rng.choice((1, 2))))
        for day, (item, rating) in enumerate(rated):
            kind = KINDS[item % len(KINDS)]
            title = f"The {kind} {NOUNS[item // len(KINDS) % len(NOUNS)]} no{item}"
            rows.append((f"u{user}", f"i{item}", 1_700_000_000 + day * DAY + user, title, kind, rating))
    frame = pl.DataFrame(
        rows, ["user_id", "item_id", "timestamp", "title", "category", "rating"], orient="row"
    )
    return frame if ratings else frame.drop("rating")
