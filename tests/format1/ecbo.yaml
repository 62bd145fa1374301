mode: ecbo
dataset: {path: table.csv, target: grade, features: [a, colour, remark], text: remark}
split: {folds: 2}
repeats: 3
ecbo: {hidden: 4, bins: 2, iterations: 5, polish: 10, decay: [0.01, 0.1]}
baselines: [dbn, logistic]
