"""Draws a step's Plotly chart without a browser: as a native Office chart where there is one, else as a picture."""
