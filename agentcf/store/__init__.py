"""The journal: one SQLite file that holds everything a run did."""
