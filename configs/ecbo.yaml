# psodbn search configs/ecbo.yaml
# ECBONN on Fisher's iris, with the settings of Feng et al. (2019).
# For your own table the defaults do better: start from ecbo-table.yaml.
mode: ecbo
dataset:
  builtin: iris

split: {test: 0.333}
repeats: 100

ecbo:
  variant: ecbonn  # or sequential (ECBONN*), or pdnn
  hidden: 20
  encoding: minmax
  bodies: 10
  iterations: 400
  pro: 0.1
  eta: 1e-8
  decay: 1e-4
  bounds: [4, 9]  # for the autoencoder's weights, and the classifier's
  polish: 0
