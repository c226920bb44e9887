# Item to item: an item with no adopters borrows a memory from trained items like it.
# It trains a new population, or starts from one with --from RUN.
experiment: cold-start
data:
  users: 100
  sampling: dense
