"""Every decision about what a table means: its columns, its target and its folds."""
