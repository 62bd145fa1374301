"""The figures. Each function yields the charts that a run has the data for."""
