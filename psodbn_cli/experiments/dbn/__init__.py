"""Training DBNs from recipes: what every mode that needs such nets shares."""
