"""Metrics, intervals and verdicts."""
