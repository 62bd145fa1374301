# psodbn search configs/ecbo-table.yaml --set dataset.path=my.csv --set dataset.target=class
# The autoencoder classifier with its defaults, which are sized from the table.
# Columns of free text are found and read as words. Without --set it runs on a bundled table.
mode: ecbo
dataset:
  builtin: wine

# repeats: 100  # random splits that the scores are averaged over
