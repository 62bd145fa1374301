# psodbn study configs/study.yaml --vary 'pso.method=[pso, ga, gwo, ssa, woa]' --seeds 10 --out thesis
# The strength of 1,030 concrete mixes (I-Cheng Yeh 1998, UCI Machine Learning Repository, CC BY 4.0).
# For your own table, replace `builtin` with `path: my.csv` and `target: my column`.
dataset:
  builtin: concrete

baselines: [svr, forest, knn, gp, elm]
labels: {Strength: Strength (MPa)}

# Less work than a single run's defaults, as it is done fifty times.
pso: {particles: 8, iterations: 5}
fitness: {folds: 2}
finals: {top_k: 2, seeds: 1}
