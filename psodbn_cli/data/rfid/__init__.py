"""Signal-strength fingerprints: from wide tables, from read logs, or simulated."""
