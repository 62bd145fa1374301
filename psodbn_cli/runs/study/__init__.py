"""A study: a run for each alternative and seed, on shared workers, and one report."""
