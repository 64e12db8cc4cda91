"""The only code that knows what earlier releases stored: models, indexes, searches and studies."""
