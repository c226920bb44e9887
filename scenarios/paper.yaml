# The protocol of Zhang et al. (2024): leave the last item out, rank it among nine others,
# and average three candidate sets. Give the data with --data.
recipe: paper
data:
  users: 100
split:
  protocol: paper
  repeats: 3
  refit: false   # learn the training rows only, as the paper does
rankers: [B, B+R, B+H, bpr, pop, random]
