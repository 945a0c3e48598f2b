"""Event kinds: the kernels that find them, and the registry that names them."""
