"""The store of meta-features and scores, and the resumable build that fills it."""
