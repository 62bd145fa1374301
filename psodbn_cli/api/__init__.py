"""The library: `search`, `explain`, `optimise` and the scikit-learn estimators."""
