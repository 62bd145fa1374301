# psodbn search configs/rfid-published.yaml
# The published method: PSO takes the place of gradient descent in a 4-100-10-3 DBN.
# Settings marked "ours" are not given in the publication; nor is the simulated room.
mode: rfid

dataset:
  builtin: warehouse

split: {folds: 1, validation: 0.1}  # ours: these points choose WKNN's k, and nothing of the net

dbn:
  layers: [100, 10]  # or `rule`, for two layers of √(inputs + outputs) + rule_constant units
  activation: sigmoid
  encoding: minmax
  pretrain_epochs: 10  # ours
  # Ours, for the two baselines that train by gradient steps.
  loss: mse
  learning_rate: 0.02
  weight_decay: 0

pso:
  gradient_steps: 0
  hidden_biases: false  # 1433 dimensions, as published; true gives 1543
  fitness: mae
  particles: 40
  iterations: 200
  target_error: 0.1  # ours; m
  max_position: 2  # ours: x_max
  initial_velocity: 0.1  # ours: v_max, as a share of the range 2·x_max
  max_velocity: 0.1
  inertia: [0.9, 0.4]  # ours
  c1: 1.5  # ours
  c2: 1.5  # ours

blend: {wknn: false}

baselines:
  bp_layers: [128]
  bp_epochs: 1000
  dbn_epochs: 200
