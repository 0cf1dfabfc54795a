"""Finding rows that are not independent: of one subject, near in time, or copies."""
