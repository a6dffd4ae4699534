"""Reading price tables as people download them: cells, then layout, then series."""
