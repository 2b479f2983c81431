"""Cross-validated grids of training rate by test rate."""
