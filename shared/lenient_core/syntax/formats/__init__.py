"""What each family writes: the table of dialects, the irregular readers, the template tokens."""
