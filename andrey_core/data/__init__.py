"""Any table as checked columns, their summaries, and what may be wrong with them."""
