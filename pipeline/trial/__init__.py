"""Fitting a learner on some rows and predicting the others; studies and tuning on top."""
