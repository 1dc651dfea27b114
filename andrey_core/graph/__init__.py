"""One mixed graph with edge marks; separation; conversions."""
