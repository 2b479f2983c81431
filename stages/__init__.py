"""One thin module for each stage of dvc.yaml: read inputs, call the library, write, log."""

from pipeline.startup import collect_garbage_rarely

collect_garbage_rarely()
