"""One reader for uploads and for files sent to `/predict`: bytes to a sheet, then to typed columns."""
