"""The portfolio of learners and its cross-validated scores."""
