# Did memory help? Agents, their controls and tuned baselines on identical candidates, with a verdict.
# A ranker that ends in ? is left out where the data does not suit it.
data:
  users: 300
rankers:
  - blend
  - B
  - fast
  - history           # the same vectors, with nothing written by a model
  - llmrank           # the same model, with no memory
  - blend:untrained
  - B:swapped         # another user's memory
  - pop
  - bm25
  - ease?
  - sasrec
options:
  beside: [bpr, wals, "mf?"]
