"""Rivals, metrics, importance, plots and the report."""
