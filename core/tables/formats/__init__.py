"""From bytes to a raw table: one reader for each format of file."""
