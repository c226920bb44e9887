"""How memories are trained: recipes, and the scheduler that runs their steps."""
