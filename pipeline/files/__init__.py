"""From bytes to cells, by format, and back."""
