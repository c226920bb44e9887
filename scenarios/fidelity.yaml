# Do agents recognise their people's held-out items, and predict their ratings?
# It trains a new population, or starts from one with --from RUN.
experiment: fidelity
data:
  users: 100
  sampling: dense
