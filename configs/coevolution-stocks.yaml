# psodbn search configs/coevolution-stocks.yaml --set dataset.path=prices.csv
# The stock experiment of Pu & Lin (2014), comparing its four methods over 20 seeds: tomorrow's
# close from eight inputs, 200 training days and 10 test days. It keeps the paper's choices, which
# are not the defaults. The file needs a date column and the five columns named below.
mode: coevolution
repeats: 20

dataset:
  path: prices.csv
  target: Close
  features: [Open, High, Low, Close, Volume]
  start: 2012-07-12
  end: 2013-05-27
  horizon: 1
  lags: 0
  moving_averages: [5, 10]
  percent_change: true
  difference: false  # prices as they are, not their changes

split:
  test_rows: 10

network:
  hidden: [12, 8]
  scaling: minmax

backprop:
  validate_on: training  # no rows are held out

pruning:
  rule: group
  retrain: 20

# The model is HCCGA-BP with the group rule; the paper's own is hccga_bp_mean.
compare: [hccga_bp_mean, ccga_bp, ga_bp, fobs]
