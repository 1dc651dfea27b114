"""The phases of greedy equivalence search."""
