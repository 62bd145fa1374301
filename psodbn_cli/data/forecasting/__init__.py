"""A table as series on a clock, and those as the samples that a forecast is learnt from."""
