# psodbn study configs/study.yaml --vary "pso.method=[pso, ga, gwo, ssa, woa]" --seeds 10 --out thesis
# The strength of 1,030 concrete mixes (I-Cheng Yeh 1998, UCI Machine Learning Repository, CC BY 4.0).
# For your own table, replace `builtin` with `path: my.csv` and `target: my column`.
dataset:
  builtin: concrete

baselines: [svr, forest, knn, gp, elm]
labels: {Strength: Strength (MPa)}

# More iterations than a single run's, to show how each optimiser converges, and on fewer folds.
pso: {particles: 8, iterations: 8}
fitness: {folds: 2}
