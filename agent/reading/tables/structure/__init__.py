"""Stage 3: tells a report's items from its totals, balances and headings, and ties them out."""
