# Classic models, tuned on validation targets, with no language model.
# NAME learns what the agents would; NAME:full learns all that precedes the test.
data:
  users: 1000
rankers: [wals, bpr, "ease?", sasrec, "bm25?", "mf?", "svdpp?", pop, random, "wals:full", "pop:full"]
