"""A read-only web application over one run's journal."""
