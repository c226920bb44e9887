# Plants a taste in one user, and follows it through items to other users.
# It trains a new population, or starts from one with --from RUN.
experiment: propagation
data:
  users: 100
  sampling: dense
