# psodbn search configs/pareto.yaml --set dataset.path=my.csv
# Searches for small and accurate nets at once. Choose a row of the run's pareto.csv, then save it:
#   psodbn finals RUN --set finals.point=3
dataset:
  builtin: diabetes

dbn:
  layers: [{log: [2, 96]}]
  depth: [1, 3]

fitness:
  size: true

pso:
  particles: 16
  iterations: 8
