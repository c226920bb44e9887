# Adopters draft, criticise and revise an advertisement, and other agents judge it.
# It trains a new population, or starts from one with --from RUN.
experiment: ads
data:
  users: 100
  sampling: dense
