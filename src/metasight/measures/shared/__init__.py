"""Intermediates and kernels that several families use."""
