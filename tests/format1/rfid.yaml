mode: rfid
dataset: {path: tags.csv}
split: {folds: 1}
dbn: {layers: [8, 8], pretrain_epochs: 1, radio_map: false}
pso: {particles: 2, iterations: 3, gradient_steps: 10}
baselines: {bp_layers: [8]}
