"""Rankers: the protocol, and those that read memories."""
