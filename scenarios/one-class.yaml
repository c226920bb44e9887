# One-class collaborative filtering (Pan et al. 2008): how should missing cells be treated?
experiment: one-class
data:
  users: 300
rankers: [wals, wals-user, wals-item, sals, sals-user, sals-item, aman, amau, pop]
