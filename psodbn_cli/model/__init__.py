"""The saved model: preprocessing and a weighted list of nets."""
