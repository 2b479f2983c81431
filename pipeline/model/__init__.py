"""The classifier, from encoding to storage. No MLflow, DVC or Great Expectations."""
