"""Reading files, the schema, expectations, masks and splits. No torch."""
