"""Test-wise deletion, and its corrections in a search."""
