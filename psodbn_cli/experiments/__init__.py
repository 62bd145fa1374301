"""One package per mode, and the run lifecycle they share."""
