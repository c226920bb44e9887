"""The phrases that the record supports. A small model composes its memories from them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from agentcf.data.item import Item

MOST_PHRASES = 16
COMMON_SHARE = 0.7
FEWEST_ITEMS = 10
_WORD = r"[^\W\d_][^\W\d_]{2,}(?:'s)?"
_FILLER = (
    "the and com for with from that this your you our are was not all new set pack vol part its has can will"
)


def commonplace(items: Collection[Item]) -> set[str]:
    """Categories and title words that most items share, such as a shop's own name. They tell nobody apart."""
    held = Counter(
        phrase
        for item in items
        for phrase in {*map(_lower, item.categories), *map(_stem, _words(item.title))}
    )
    return {phrase for phrase, count in held.items() if count > COMMON_SHARE * max(FEWEST_ITEMS, len(items))}


def phrases(
    items: Sequence[Item] = (), tastes: Sequence[str] = (), held: str = "", common: Collection[str] = ()
) -> tuple[tuple[str, int], ...]:
    """What can truly be said of these items and tastes, with how often each is seen.

    A taste that is already `held` stays on offer, but is no evidence for itself.
    """
    counts: Counter[str] = Counter()
    for item in reversed(items):
        telling = [name for name in map(_lower, item.categories) if name not in common]
        counts.update(telling or _key_words(item, common))
    for taste in tastes:
        counts.update(_parts(taste))
    return tuple((Counter(_parts(held)) | counts).most_common(MOST_PHRASES))


def _parts(taste: str) -> list[str]:
    return list(dict.fromkeys(filter(None, re.split(r"[,;] | and ", taste))))


def _words(text: str) -> list[str]:
    return re.findall(_WORD, text.lower())


def _stem(word: str) -> str:
    return word.removesuffix("s")


def _key_words(item: Item, common: Collection[str]) -> list[str]:
    """From the title or else the description. Two words that stand alone together are one name."""
    for text in (item.title, item.description):
        words = [
            w for w in dict.fromkeys(_words(text)) if w not in _FILLER.split() and _stem(w) not in common
        ]
        if len(words) == 2 and " ".join(words) in text.lower():
            return [" ".join(words)]
        if words:
            return words[:6]
    return [_lower(name) for name in (item.title, *item.categories) if name][:1]


def _lower(phrase: str) -> str:
    """Lower case, but for short forms such as R&B. Commas would split the phrase when it is read back."""
    words = phrase.replace(",", "").replace(" and ", " & ").replace(" And ", " & ").split()
    return " ".join(w if w.isupper() and not phrase.isupper() else w.lower() for w in words)
