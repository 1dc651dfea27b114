"""The score contract, and the scores of the core."""
