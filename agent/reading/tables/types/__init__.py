"""Stage 4: gives each column its type, and turns its text into values."""
