"""Explanations and input optimisation: functions of a fitted model."""
