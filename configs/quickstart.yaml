# psodbn search configs/quickstart.yaml
# Disease progression of 442 diabetes patients (Efron et al. 2004), bundled with scikit-learn.
# For your own table, replace `builtin` with `path: my.csv` and `target: my column`.
dataset:
  builtin: diabetes

# Fewer than the default, so that it ends in seconds.
pso:
  iterations: 3
