# psodbn search configs/ecbo-glass.yaml --set dataset.path=glass.csv
# ECBONN on the UCI glass table, with the settings of Feng et al. (2019).
# An Id column is left out as a row counter: the file is sorted by class, so it leaks the answer.
mode: ecbo
dataset:
  path: glass.csv  # the class is its last column

split: {test: 0.333}
repeats: 100

ecbo:
  hidden: 30
  encoding: minmax
  bodies: 10
  iterations: 400
  pro: 0.1
  eta: 1e-9
  decay: 2e-4
  bounds: [6, 6]
  polish: 0
