"""User agents, item agents and their memories."""
