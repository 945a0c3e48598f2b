"""Meta-features: pure functions over intermediates that are computed once, on demand."""
