"""Where queries run and what is seen of it: threads, Dask, progress and checkpoints."""
