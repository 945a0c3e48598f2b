"""Time series in memory (`SeriesSet`), and the ways in: arrays, frames and files."""
