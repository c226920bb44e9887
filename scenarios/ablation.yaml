# Trains again without each part of the method, and draws the learning curve.
# It trains a new population, or starts from one with --from RUN.
experiment: ablation
data:
  users: 100
  sampling: dense
