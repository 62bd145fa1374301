"""Deep belief networks for tables, tuned by particle swarm."""
