mode: ecbo
seed: 0
dataset:
  path: ../table.csv
  test_path: null
  builtin: null
  target: [grade]
  features: [a, colour, remark]
  ignore: []
  categorical: []
  text: [remark]
  text_components: 5
  task: classification
  group: null
  time: null
  start: null
  end: null
  horizon: null
  lags: null
  moving_averages: []
  percent_change: false
  lagged: []
  difference: true
  sheet: null
  test_sheet: null
  encoding: null
  decimal: null
  date_format: null
  header: null
  missing: []
split:
  test: 0.2
  validation: 0.2
  folds: 2
  method: auto
  test_rows: null
  train_rows: null
  windows: 1
  train_per_class: null
  test_per_class: null
repeats: 3
ecbo:
  variant: ecbonn
  hidden: 4
  encoding: piecewise
  bins: 2
  eta: 1.0e-08
  mu: 1.0
  decay: [0.01, 0.1]
  bodies: 10
  iterations: 5
  pro: 0.5
  memory: 2
  bounds: [1.0, 1.0]
  rows: 1000
  polish: 10
  stack_size: 1
baselines: [dbn, logistic]
