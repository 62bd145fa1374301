"""The engine: many nets trained as one stack."""
