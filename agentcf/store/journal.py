"""The one writer of a journal."""

import contextlib
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from agentcf.data.item import Item
from agentcf.errors import AgentCFError
from agentcf.llm.protocol import Reply
from agentcf.store.mounts import on_network
from agentcf.store.reader import ENTRY, FILE, LAST, Reader
from agentcf.store.records import Entry, Kind, Step
from agentcf.store.schema import MIGRATIONS


class Journal(Reader):
    def __init__(self, folder: Path) -> None:
        self._lock = FileLock(folder / ".lock", blocking=False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise AgentCFError(
                f"{folder}: another process is working on this run. Wait, or use --out."
            ) from None
        except OSError as error:
            raise AgentCFError(
                f"{folder}: cannot write here ({error}). Choose a folder with --out."
            ) from error
        try:
            super().__init__(folder)
        except BaseException:
            self._lock.release()
            raise

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.folder / FILE)
        # A write-ahead log needs shared memory, which network file systems do not give.
        db.execute(f"PRAGMA journal_mode = {'TRUNCATE' if on_network(self.folder) else 'WAL'}")
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    def _upgrade(self, version: int) -> None:
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            with self._writing() as db:
                db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    def close(self) -> None:
        # Folds the write-ahead log in, leaving one file that is safe to copy. An open reader prevents it.
        with contextlib.suppress(sqlite3.Error):
            self.db.execute("PRAGMA busy_timeout = 200")
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self.db.execute("PRAGMA journal_mode = DELETE")
        super().close()
        self._lock.release()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self.db:
                yield self.db
        except sqlite3.OperationalError as error:
            raise AgentCFError(
                f"{self.folder / FILE}: cannot write ({error}). What was recorded is safe. "
                "Free some space, then run the same command again."
            ) from error

    def clear(self) -> None:
        """Forget the preparations of a run that never got a reply of its own."""
        with self._writing() as db:
            for table in ("meta", "tables", "users", "items", "lessons", "steps", "memories", "calls"):
                db.execute(f"DELETE FROM {table}")

    def inherit(self, parent: Reader, end: int = LAST) -> None:
        """Become a copy of another run's population, replies and data, with its steps before `end`.

        Results and spending stay behind. Until `origin` is recorded, the copy counts as not made.
        """
        with self._writing() as db:
            parent.db.backup(db)
            db.execute("DELETE FROM meta WHERE key IN ('identity', 'origin', 'state')")
            db.execute("DELETE FROM meta WHERE key LIKE 'results%'")
            db.execute("DELETE FROM tables WHERE name = 'scores'")
            db.execute("DELETE FROM usage")
            for table, column in (("steps", "number"), ("memories", "step"), ("lessons", "first")):
                db.execute(f"DELETE FROM {table} WHERE {column} >= ?", (end,))
            if end < LAST:
                db.execute("DELETE FROM users")
                db.execute("DELETE FROM meta WHERE key = 'adding'")
        self.set_meta(origin=parent.signature())

    def forget(self, kind: Kind, agent: str, after: int) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM memories WHERE kind = ? AND agent = ? AND step > ?", (kind, agent, after))

    def add_entry(self, entry: Entry) -> None:
        with self._writing() as db:
            _insert(db, [entry])

    def set_meta(self, **values: object) -> None:
        with self._writing() as db:
            db.executemany("REPLACE INTO meta VALUES (?, ?)", [(k, json.dumps(v)) for k, v in values.items()])

    def set_table(self, name: str, parquet: bytes) -> None:
        with self._writing() as db:
            db.execute("REPLACE INTO tables VALUES (?, ?)", (name, parquet))

    def set_users(self, touched: Mapping[str, Collection[str]]) -> None:
        with self._writing() as db:
            db.executemany(
                "REPLACE INTO users VALUES (?, ?)", ((u, json.dumps(sorted(t))) for u, t in touched.items())
            )

    def add_items(self, items: Iterable[Item]) -> None:
        rows = ((item.id, item.title, json.dumps(item.categories), item.description) for item in items)
        with self._writing() as db:
            db.executemany("INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?)", rows)

    def add_lesson(self, name: str, steps: range) -> None:
        with self._writing() as db:
            db.execute("INSERT OR IGNORE INTO lessons VALUES (?, ?, ?)", (name, steps.start, steps.stop))

    def add_step(self, step: Step) -> None:
        """A step and the memories that it wrote commit together."""
        correct = step.choices[0].chosen == step.item if step.choices else None
        choices = json.dumps([(choice.shown, choice.chosen, choice.reason) for choice in step.choices])
        with self._writing() as db:
            db.execute(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    step.number,
                    step.item,
                    step.user,
                    step.negative,
                    correct,
                    step.failed,
                    choices,
                    str(step.calls),
                ),
            )
            _insert(db, step.entries)

    def find_call(self, key: str) -> tuple[int, Any, str | None] | None:
        found = self.rows("SELECT id, value, problem FROM calls WHERE key = ?", key)
        return (found[0][0], json.loads(found[0][1]), found[0][2]) if found else None

    def add_call(self, key: str, purpose: str, reply: Reply, faults: int) -> int:
        # As JSON, because a model can return lone surrogates, which SQLite refuses.
        texts = (json.dumps(part) for part in (reply.value, reply.raw, reply.sent))
        with self._writing() as db:
            cursor = db.execute(
                "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (key, purpose, reply.prompt_tokens, reply.completion_tokens, faults, reply.problem, *texts),
            )
        return cursor.lastrowid or 0

    def release_failures(self) -> None:
        with self._writing() as db:
            db.execute(
                """UPDATE calls SET key = NULL WHERE problem IS NOT NULL AND substr(key, 1, 32) NOT IN
                   (SELECT substr(key, 1, 32) FROM calls WHERE problem IS NULL AND key IS NOT NULL)"""
            )


def _insert(db: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    db.executemany(
        f"INSERT INTO memories ({ENTRY}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(e.kind, e.agent, e.step, e.part, e.text, e.source, e.gist, e.call) for e in entries],
    )
