"""The one grammar of cells. Every route, from a JSON row to a batch job, reads a cell by these rules."""
