"""Pages that explain a score or a model. Each is one HTML file that needs no network."""
