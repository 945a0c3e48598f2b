"""The published method: Voronoi regions of events, a learner, and its rules in words."""
