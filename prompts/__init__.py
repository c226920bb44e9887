"""The Jinja templates behind every prompt."""
