# Collaborative bandits. A log with a column of clicks is replayed, and any other log is simulated.
# With --from RUN, that run's agents play the users.
experiment: bandits
data:
  users: 200
rankers: [cofiba, club, dynucb, linucb-one, linucb-ind]
