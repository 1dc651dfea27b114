"""CD-NOD's third phase."""
