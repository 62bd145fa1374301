mode: coevolution
seed: 0
dataset:
  path: ../series.csv
  test_path: null
  builtin: null
  target: [level]
  features: []
  ignore: []
  categorical: []
  text: []
  text_components: null
  task: regression
  group: null
  time: null
  start: null
  end: null
  horizon: 1
  lags: [1, 2, 3]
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
  folds: null
  method: auto
  test_rows: null
  train_rows: null
  windows: 1
repeats: 2
compare: [ga_bp]
network:
  hidden: [4, 2]
  scaling: standard
evolution:
  populations: cooperative
  size: 10
  generations: 3
  target_error: 0.0
  link_rate: 0.8
  crossover_rate: 0.4
  link_mutation: 0.002
  weight_mutation: 0.03
  rows: 1000
backprop:
  iterations: 15
  validate_on: held_out
pruning:
  rule: group
  threshold: 0.05
  tolerance: 1.1
  retrain: 3
  final: 5
