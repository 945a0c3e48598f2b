"""Self-contained pages and their plots. Each plot function returns a matplotlib figure."""
