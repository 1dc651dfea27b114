"""The result of a search: its evidence, explanations, saving and stability."""
