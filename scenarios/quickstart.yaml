# A first run in a few minutes, with no key: the embedded model on real grocery purchases.
# So few users show how it works, not which ranker is best.
data:
  source: complete-journey
  users: 22
  sampling: dense   # users who share items, so that item agents hear from several of them
rankers: [blend, B, fast, history, pop]
options:
  beside: [bpr, wals, "mf?"]   # mf only where the data has ratings
