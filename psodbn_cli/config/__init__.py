"""The config schema and its YAML form."""
