"""Ask/tell minimisers over NumPy arrays."""
