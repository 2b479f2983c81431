"""The sections that every task has."""
