"""Conditions: counts of events in a box. How they are drawn, chosen, run and weighed."""
