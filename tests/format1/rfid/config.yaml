mode: rfid
seed: 0
dataset:
  path: ../tags.csv
  test_path: null
  builtin: null
  target: [x, y]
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
  no_signal: []
  tag: null
  reader: []
  rssi: null
  positions_path: null
  window: null
split:
  test: 0.2
  validation: 0.2
  folds: 1
  method: auto
  test_rows: null
  train_rows: null
  windows: 1
simulator:
  room: [10.0, 10.0, 4.0]
  readers: 4
  spacing: 1.0
  samples: 3
  test_tags: 500
  power: -40.0
  exponent: 2.2
  sigma: 2.0
  reads: 10
  sensitivity: -90.0
dbn:
  layers: [8, 8]
  rule_constant: 10
  activation: silu
  encoding: standard
  pretrain_epochs: 1
  pretrain_rate: null
  batch_size: 128
  learning_rate: 0.03
  weight_decay: 0.0
  loss: distance
  reader_dropout: null
  gain_noise: null
  radio_map: false
pso:
  method: pso
  particles: 2
  iterations: 3
  patience: null
  restarts: 1
  inertia: 0.1
  c1: 0.1
  c2: 0.1
  walls: bounce
  initial_velocity: 0.0
  max_velocity: null
  tournament: 4
  crossover_rate: 0.9
  mutation_rate: 0.5
  mutation_scale: 0.0005
  pro: 0.3
  memory: 2
  gradient_steps: 10
  fitness: distance
  max_position: 10.0
  hidden_biases: true
  target_error: null
blend:
  wknn: true
  slots: null
baselines:
  bp_layers: [8]
  bp_epochs: null
  dbn_epochs: null
