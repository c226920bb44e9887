"""Cleaning and shortening of text from files and models."""

import html
import re

_HIDDEN = re.compile(r"<(script|style)\b[^<>]*>[^<]{0,100000}</\1>|\x1b\[[\d;]{0,20}m", re.IGNORECASE)
_TAG_NAMES = (
    "a|b|big|blockquote|br|center|div|em|font|h[1-6]|hr|i|img|li|meta|ol|p|small|span|strong|sub|sup"
    "|table|tbody|td|th|tr|u|ul"
)
# Only real HTML tags go, whole or cut off: "<3" and "Size <XL>" are titles.
_TAG = re.compile(rf"</?(?:{_TAG_NAMES})\s*/?>|<(?:{_TAG_NAMES})\s+[\w-]+\s*=[^<>]*(?:>|$)", re.IGNORECASE)
# Without the semicolon, html.unescape would read "Salt&notes" as "Salt¬es".
_ENTITY = re.compile(r"&#?\w{1,32};")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line with no control characters."""
    return " ".join(_CONTROL.sub(" ", text).split())


def clean(text: str) -> str:
    """Item text without HTML debris."""
    for _ in range(2):  # Scraped text is often escaped twice.
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return plain(_TAG.sub(" ", _HIDDEN.sub(" ", text)))


def clip(text: str, characters: int) -> str:
    """At most this many characters, cut at the end of a word where there is one."""
    if len(text) <= characters:
        return text
    head = text[:characters]
    return (head.rpartition(" ")[0] or head[:-1]).rstrip(" ,;:") + "…"


def clip_words(text: str, words: int) -> str:
    """At most this many words, cut at the end of a sentence where that keeps half of them."""
    parts = text.split()
    if len(parts) <= words:
        return text
    ends = [n for n in range(words // 2, words) if parts[n].endswith((".", "!", "?"))]
    return " ".join(parts[: ends[-1] + 1 if ends else words])
