# Do the memories earn their keep? Run with --data ml-100k.
data:
  history: 8
split:
  by: last
  candidates: popularity
rankers: blend,fast,history,B,blend:untrained,B:untrained,B:identity,pop,bpr,wals,ease,sasrec,bm25,ease:full,wals:full
