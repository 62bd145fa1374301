# psodbn search configs/ecbo-lingspam.yaml --set dataset.path=lingspam.csv.gz
# ECBONN on Ling-Spam (Androutsopoulos et al. 2000), with the settings of Feng et al. (2019).
mode: ecbo
dataset:
  path: lingspam.csv.gz  # a mail per row
  text: text
  target: label
  text_components: 5  # the paper does not define its five attributes

split:
  train_per_class: 160
  test_per_class: {ham: 200, spam: 40}
repeats: 100

ecbo:
  hidden: 10
  encoding: minmax
  bodies: 10
  iterations: 200
  pro: 0.35
  eta: 1e-11
  decay: 2e-4
  bounds: [45, 4]
  polish: 0
