# Position and popularity bias, of agents and of the same model with no memory.
# It trains a new population, or starts from one with --from RUN.
experiment: bias
data:
  users: 100
  sampling: dense
