"""Classic recommenders, behind the same protocols as the agents."""
