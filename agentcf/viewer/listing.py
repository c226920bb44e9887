"""Lists for the viewer, a page at a time however large the run."""

from collections.abc import Iterable
from typing import NamedTuple

from agentcf.inspecting import matching
from agentcf.memory import Memory
from agentcf.store.reader import Reader
from agentcf.store.records import Entry, Kind

PAGE = 40
SUMMARY = """SELECT text FROM memories WHERE kind = ? AND agent = agents.id AND part = 'summary'
    ORDER BY step DESC, id DESC LIMIT 1"""


class Row(NamedTuple):
    kind: Kind
    id: str
    title: str
    summary: str | None


def counts(journal: Reader) -> dict[str, int]:
    return {table: journal.rows(f"SELECT count() FROM {table}")[0][0] for table in ("users", "items")}


def agents(journal: Reader, kind: Kind, query: str, page: int) -> list[Row]:
    title = "title" if kind == "item" else "''"
    condition, values = matching(f"(id || ' ' || {title})", query)
    chosen = (
        f"SELECT id, {title} AS title FROM {kind}s WHERE {condition} ORDER BY length(id), id LIMIT ? OFFSET ?"
    )
    rows = journal.rows(
        f"SELECT id, title, ({SUMMARY}) FROM ({chosen}) AS agents", kind, *values, PAGE, page * PAGE
    )
    return [Row(kind, *row) for row in rows]


def timeline(memory: Memory, page: int) -> tuple[list[tuple[Entry, str]], bool]:
    """Newest first, each entry with the summary that stood before it; and whether there are more."""
    entries, before = [], ""
    for entry in memory.entries:
        entries.append((entry, before))
        before = entry.text if entry.part == "summary" else before
    return entries[::-1][page * PAGE :][:PAGE], len(entries) > (page + 1) * PAGE


def titles(journal: Reader, entries: Iterable[Entry]) -> dict[str, str]:
    ids = [item for entry in entries if (item := entry.agent if entry.kind == "item" else entry.source)]
    return {item.id: item.title for item in journal.items(ids).values()}
