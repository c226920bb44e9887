"""Collaborative bandits: COFIBA and the policies that it is compared with."""
