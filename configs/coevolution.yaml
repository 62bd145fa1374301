# psodbn search configs/coevolution.yaml
# Evolves, trains and prunes a net that forecasts the chaotic Mackey-Glass series one row ahead.
# For your own series, add: --set dataset.path=my.csv --set dataset.target=Close
# For a plain table, remove horizon, lags and smoothing.
mode: coevolution

dataset:
  builtin: mackey_glass
  horizon: 1
  lags: 3
  smoothing: false  # four values say all about this series; remove the line for yours
