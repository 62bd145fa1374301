dataset: {path: table.csv, target: y, features: [a, b, colour]}
split: {folds: 1}
dbn: {layers: [[4, 8], [4, 8]], bins: 4, pretrain_epochs: 1, epochs: 10, stack_size: 2}
pso: {particles: 4, iterations: 2}
finals: {top_k: 2, seeds: 2, epochs: 20}
