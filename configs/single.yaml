# psodbn search configs/single.yaml --set dataset.path=my.csv
# One plain, pretrained DBN for a small table, for when that is what you must report:
# no ensemble, linear path, attention or binned inputs. The winner is retrained on all training rows.
dataset:
  builtin: diabetes

dbn:
  layers: [{log: [8, 96]}]
  depth: [1, 3]
  encoding: standard
  linear_path: false
  attention: false
  pretrain_epochs: {log: [5, 60]}

finals:
  save: single
