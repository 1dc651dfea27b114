"""What in a table may make a graph wrong."""
