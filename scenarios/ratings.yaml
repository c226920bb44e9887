# Rating prediction over five shuffled folds. With tune: false the models keep their published defaults.
experiment: ratings
data:
  source: ml-100k
rankers: [bias, funk, mf, als, svdpp, timesvdpp, filled-svd]
