"""Files and frames in; the in-memory forms out."""
