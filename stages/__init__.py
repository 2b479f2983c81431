"""One thin module for each stage of dvc.yaml: read inputs, call the library, write, log."""
