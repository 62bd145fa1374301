mode: coevolution
dataset: {path: series.csv, target: level, horizon: 1, lags: 3}
repeats: 2
compare: [ga_bp]
network: {hidden: [4, 2]}
evolution: {generations: 3}
backprop: {iterations: 15}
pruning: {retrain: 3, final: 5}
