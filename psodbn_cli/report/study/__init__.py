"""The tables, figures and page of a study."""
