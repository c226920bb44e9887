"""Reads a journal, during a run too."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.seeding import digest
from agentcf.store.records import Call, Choice, Entry, Kind, Step
from agentcf.store.schema import FORMAT

FILE = "journal.db"
LAST = 2**62
ENTRY = "kind, agent, step, part, text, source, gist, call"
LISTED = "SELECT value FROM json_each(?)"
USAGE = ("requests", "prompt_tokens", "completion_tokens", "unusable", "faults")


class Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.db = self._connect()
            version = self.rows("PRAGMA user_version")[0][0]
        except sqlite3.Error as error:
            raise AgentCFError(f"{folder / FILE}: the journal cannot be opened ({error}).") from error
        if version > FORMAT:
            self.db.close()
            raise AgentCFError(f"{folder}: this run has format {version}; upgrade agentcf to open it.")
        self._upgrade(version)

    def _connect(self) -> sqlite3.Connection:
        if not (self.folder / FILE).is_file():
            raise AgentCFError(f"{self.folder}: no run here. Give the folder that `agentcf run` printed.")
        return sqlite3.connect(f"{(self.folder / FILE).resolve().as_uri()}?mode=ro", uri=True)

    def _upgrade(self, version: int) -> None:
        if version == 0:
            self.db.close()
            raise AgentCFError(f"{self.folder}: this run has recorded nothing yet.")

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        # An unfinished cursor would keep the writer from recycling its log.
        return self.db.execute(query, values).fetchall()

    def meta(self, key: str) -> Any:
        found = self.rows("SELECT value FROM meta WHERE key = ?", key)
        return json.loads(found[0][0]) if found else None

    def signature(self) -> str:
        """Differs between runs that would hand on different populations."""
        return digest(self.meta("identity"), self.meta("edits"))

    def experiments(self) -> dict[str, Any]:
        """The latest results of each experiment."""
        rows = self.rows("SELECT key, value FROM meta WHERE key LIKE 'results %' ORDER BY key")
        return {key.removeprefix("results "): json.loads(value) for key, value in rows}

    def table(self, name: str) -> bytes | None:
        found = self.rows("SELECT parquet FROM tables WHERE name = ?", name)
        return found[0][0] if found else None

    def touched(self, user: str) -> list[str] | None:
        """Every item that the user met in the data, or None for an unknown user."""
        found = self.rows("SELECT touched FROM users WHERE id = ?", user)
        return json.loads(found[0][0]) if found else None

    def all_touched(self) -> dict[str, list[str]]:
        return {user: json.loads(items) for user, items in self.rows("SELECT id, touched FROM users")}

    def users(self) -> list[str]:
        return [user for (user,) in self.rows("SELECT id FROM users ORDER BY id")]

    def items(self, ids: Sequence[str] | None = None) -> dict[str, Item]:
        """Items that took part in learning, or were added later."""
        if ids is None:
            rows = self.rows("SELECT * FROM items ORDER BY id")
        else:
            rows = self.rows(f"SELECT * FROM items WHERE id IN ({LISTED})", json.dumps(ids))
        return {row[0]: Item(row[0], row[1], tuple(json.loads(row[2])), row[3]) for row in rows}

    def lessons(self) -> dict[str, range]:
        """The steps that each call to learn spans."""
        return {
            name: range(a, b)
            for name, a, b in self.rows("SELECT name, first, end FROM lessons ORDER BY first")
        }

    def entries(self, kind: Kind, agent: str) -> list[Entry]:
        query = f"SELECT {ENTRY} FROM memories WHERE kind = ? AND agent = ? ORDER BY step, id"
        return [Entry(*row) for row in self.rows(query, kind, agent)]

    def steps(self, first: int = 0, end: int = LAST) -> Iterator[Step]:
        """Committed steps in order, with what they wrote."""
        query = "SELECT number, item, user, negative, choices, calls, failed FROM steps"
        while rows := self.rows(
            f"{query} WHERE number >= ? AND number < ? ORDER BY number LIMIT 5000", first, end
        ):
            steps = {
                row[0]: Step(
                    number=row[0],
                    item=row[1],
                    user=row[2],
                    negative=row[3],
                    choices=[Choice(tuple(shown), *rest) for shown, *rest in json.loads(row[4])],
                    calls=json.loads(row[5]),
                    failed=bool(row[6]),
                )
                for row in rows
            }
            written = f"SELECT {ENTRY} FROM memories WHERE step BETWEEN ? AND ? ORDER BY step, id"
            for row in self.rows(written, rows[0][0], rows[-1][0]):
                if row[2] in steps:  # A live run may have committed another step since the first query.
                    steps[row[2]].entries.append(Entry(*row))
            yield from steps.values()
            first = rows[-1][0] + 1

    def calls(self, ids: Iterable[int]) -> list[Call]:
        query = (
            f"SELECT id, purpose, problem, sent, reply, value FROM calls WHERE id IN ({LISTED}) ORDER BY id"
        )
        return [
            Call(number, purpose, problem, json.loads(sent), json.loads(reply), json.loads(value))
            for number, purpose, problem, sent, reply, value in self.rows(query, json.dumps(list(ids)))
        ]

    def usage_of(self, ids: Iterable[int]) -> dict[str, int]:
        sums = "count(), total(prompt_tokens), total(completion_tokens)"
        query = f"SELECT {sums} FROM calls WHERE id IN ({LISTED})"
        return dict(zip(USAGE, map(int, self.rows(query, json.dumps(list(ids)))[0]), strict=False))

    def learning_curve(self, points: int = 12) -> list[tuple[int, float]]:
        """The share of right first choices in each stretch of training, by interactions learned."""
        query = "SELECT group_concat(correct, '') FROM (SELECT correct FROM steps ORDER BY number)"
        marks = self.rows(query)[0][0] or ""
        ends = sorted({len(marks) * n // points for n in range(points + 1)})
        return [
            (end, round(marks.count("1", start, end) / (end - start), 4)) for start, end in pairwise(ends)
        ]

    def step_counts(self) -> dict[str, int]:
        steps, failed = self.rows("SELECT count(user), total(failed) FROM steps")[0]
        return {"steps": steps, "failed_steps": int(failed)}

    def usage(self) -> dict[str, Any]:
        by_purpose = {
            row[0]: dict(zip(USAGE, row[1:], strict=True))
            for row in self.rows("SELECT * FROM usage ORDER BY 1")
        }
        totals = {name: sum(counts[name] for counts in by_purpose.values()) for name in USAGE}
        return {**totals, "by_purpose": by_purpose}
