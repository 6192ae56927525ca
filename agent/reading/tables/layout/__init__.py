"""Stage 2: finds each table in a grid, its header, and the rows under it."""
