"""Side-by-side measurements. Run them with `uv run python -m benchmarks`."""
