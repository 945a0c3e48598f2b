"""A label for each row of a long recording.

tracks sums up events in short cells, once. measures reads any window from those cells, and scan
runs both over rows as they come. trees score each moment, and smoothing joins moments to spells.
"""
