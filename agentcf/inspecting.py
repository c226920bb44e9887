"""Finds agents and memories in a journal."""

import difflib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentcf.agents import tracing
from agentcf.errors import AgentCFError
from agentcf.memory import Memory
from agentcf.store.reader import ENTRY, Reader
from agentcf.store.records import Entry, Kind

if TYPE_CHECKING:
    from agentcf.agents.embedding import Embedder

MOST_WORDS = 20
LONGEST_QUERY = 1000


def memory(journal: Reader, kind: Kind, name: str) -> Memory:
    item = journal.items([name])[name] if kind == "item" else None
    return Memory(kind, name, item, tuple(journal.entries(kind, name)))


def memories(journal: Reader) -> Iterator[Memory]:
    """Every user, then every item that took part, in order of id."""
    for user in journal.users():
        yield memory(journal, "user", user)
    for item in journal.items().values():
        yield Memory("item", item.id, item, tuple(journal.entries("item", item.id)))


def examples(journal: Reader) -> list[Memory]:
    """The item that learned most, and one of its adopters."""
    query = "SELECT item, min(user) FROM steps WHERE user NOTNULL GROUP BY 1 ORDER BY count() DESC, 1 LIMIT 1"
    found = journal.rows(query)
    return [memory(journal, "user", found[0][1]), memory(journal, "item", found[0][0])] if found else []


def find(journal: Reader, name: str, kind: Kind | None = None) -> Memory:
    """An agent by id or title. `user:7` and `item:7` say which is meant."""
    prefix, _, rest = name.partition(":")
    if kind is None and rest and prefix in ("user", "item"):
        return find(journal, rest, "user" if prefix == "user" else "item")
    is_user = kind != "item" and journal.touched(name) is not None
    is_item = kind != "user" and bool(journal.items([name]))
    if is_user and is_item:
        raise AgentCFError(f"'{name}' is both a user and an item. Write user:{name} or item:{name}.")
    if is_user or is_item:
        return memory(journal, "user" if is_user else "item", name)
    titles = {} if kind == "user" else dict(journal.rows("SELECT id, title FROM items ORDER BY id"))
    wanted = name.casefold()
    matches = [i for i, title in titles.items() if title.casefold() == wanted]
    matches = matches or [i for i, title in titles.items() if len(wanted) > 2 and wanted in title.casefold()]
    if len(matches) == 1:
        return memory(journal, "item", matches[0])
    if matches:
        listed = "; ".join(f"item:{item} ({titles[item]})" for item in matches[:8])
        raise AgentCFError(f"'{name}' fits {len(matches)} items. Give one id: {listed}.")
    names = [*(journal.users() if kind != "item" else ()), *titles.values()]
    close = difflib.get_close_matches(name[:200], names, 3, 0.5)
    hint = (
        f"Did you mean: {'; '.join(close)}?"
        if close
        else f"Some that it has: {'; '.join(names[:5]) or 'none'}."
    )
    raise AgentCFError(f"{journal.folder} has no {kind or 'agent'} '{name}'. {hint}")


def matching(column: str, query: str) -> tuple[str, list[str]]:
    """An SQL condition and its values: the column holds every word, in any case."""
    words = query.split()
    if len(words) > MOST_WORDS or len(query) > LONGEST_QUERY:
        raise AgentCFError(f"A search may have {MOST_WORDS} words and {LONGEST_QUERY:,} characters at most.")
    tests, values = [], []
    for word in words:
        # LIKE is quick but folds only ASCII, so other letters are wild cards there, and GLOB settles them.
        tests.append(f"{column} LIKE ? ESCAPE '\\'")
        values.append("%" + re.sub(r"[^ -~]|'", "_", re.sub(r"[%_\\]", r"\\\g<0>", word)) + "%")
        if not word.isascii() or "'" in word:
            tests.append(f"{column} GLOB ?")
            values.append("*" + "".join(map(_either, word)) + "*")
    return " AND ".join(tests) or "1", values


def _either(letter: str) -> str:
    apostrophes = "'\u2019"
    forms = (
        apostrophes
        if letter in apostrophes
        else "".join(dict.fromkeys(letter + letter.lower() + letter.upper()))
    )
    return "^" if letter == "^" else f"[{forms}]"


def search(journal: Reader, query: str, count: int = 20) -> list[Entry]:
    """For each of some agents, its latest summary or note that holds every word."""
    if not query.split():
        raise AgentCFError("Give some words to search for.")
    condition, values = matching("text", query)
    found: dict[tuple[str, str], Entry] = {}
    select = f"SELECT id, {ENTRY} FROM memories WHERE id < ? AND {condition} ORDER BY id DESC LIMIT 500"
    before = 2**62
    while len(found) < count and (rows := journal.rows(select, before, *values)):
        for row in rows:
            found.setdefault(row[1:3], Entry(*row[1:]))
        before = rows[-1][0]
    return list(found.values())[:count]


def search_meaning(journal: Reader, embedder: "Embedder", query: str, count: int = 20) -> list[Entry]:
    """The present summaries nearest in meaning."""
    from agentcf.agents.embedding import nearest

    rows = journal.rows(f"SELECT {ENTRY} FROM memories WHERE part = 'summary' ORDER BY step, id")
    if not (latest := [Entry(*row) for row in {row[:2]: row for row in rows}.values()]):
        return []
    vectors = embedder([query, *(entry.text for entry in latest)])
    embedder.save()
    return [latest[row] for row in nearest(vectors[0], vectors[1:], count)]


def trace(journal: Reader, agent: Memory, phrase: str) -> list[Entry]:
    if not phrase.strip() or not (chain := tracing.trace(journal.entries, agent.kind, agent.id, phrase)):
        raise AgentCFError(f"The memory of {agent.name} never held '{phrase}'.")
    return chain


def origin(journal: Reader, chain: list[Entry], phrase: str) -> str:
    """Where the trail ends."""
    last = chain[-1]
    step = next(journal.steps(last.step, last.step + 1))
    for item in journal.items([step.item]).values():
        if tracing.holds(item.text, phrase):
            return f"It comes from the identity of item {item.id}: {item.title}."
    return f"It was first written at step {last.step}, " + (
        "from the model's reply." if last.call else "not by the model."
    )
