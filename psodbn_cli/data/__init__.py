"""Reading, typing, splitting and encoding tables."""
