# User to user: agents decide whether to buy, read other agents' reviews, and decide again.
# It trains a new population, or starts from one with --from RUN.
experiment: reviews
data:
  users: 100
  sampling: dense
