"""What any fitted model offers, and all that is built on its answers. No torch."""
