"""The journal's tables. Each migration takes it from one format version to the next."""

MIGRATIONS = [
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE tables (name TEXT PRIMARY KEY, parquet BLOB NOT NULL);
    CREATE TABLE users (id TEXT PRIMARY KEY, touched TEXT NOT NULL);
    CREATE TABLE items (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, categories TEXT NOT NULL, description TEXT NOT NULL
    );
    CREATE TABLE lessons (name TEXT PRIMARY KEY, first INTEGER NOT NULL, end INTEGER NOT NULL);
    CREATE TABLE calls (
        id INTEGER PRIMARY KEY, key TEXT UNIQUE, purpose TEXT NOT NULL,
        prompt_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, faults INTEGER NOT NULL,
        problem TEXT, value TEXT NOT NULL, reply TEXT NOT NULL, sent TEXT NOT NULL
    );
    CREATE TABLE steps (
        number INTEGER PRIMARY KEY, item TEXT NOT NULL, user TEXT, negative TEXT,
        correct INTEGER, failed INTEGER NOT NULL, choices TEXT NOT NULL, calls TEXT NOT NULL
    );
    CREATE TABLE memories (
        id INTEGER PRIMARY KEY, kind TEXT NOT NULL, agent TEXT NOT NULL, step INTEGER NOT NULL,
        part TEXT NOT NULL, text TEXT NOT NULL, source TEXT, gist TEXT NOT NULL, call INTEGER
    );
    CREATE INDEX memories_of_agent ON memories (kind, agent, step);
    CREATE INDEX memories_of_step ON memories (step);
    CREATE TABLE usage (
        purpose TEXT PRIMARY KEY, requests INTEGER NOT NULL, prompt_tokens INTEGER NOT NULL,
        completion_tokens INTEGER NOT NULL, unusable INTEGER NOT NULL, faults INTEGER NOT NULL
    );
    CREATE TRIGGER count_usage AFTER INSERT ON calls BEGIN
        INSERT INTO usage
        VALUES (new.purpose, 1, new.prompt_tokens, new.completion_tokens, new.problem IS NOT NULL, new.faults)
        ON CONFLICT DO UPDATE SET
            requests = requests + 1,
            prompt_tokens = prompt_tokens + excluded.prompt_tokens,
            completion_tokens = completion_tokens + excluded.completion_tokens,
            unusable = unusable + excluded.unusable,
            faults = faults + excluded.faults;
    END;
    """,
]
FORMAT = len(MIGRATIONS)
