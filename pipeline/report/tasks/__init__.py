"""Each task's own part of the report, in a module of the task's name."""
