"""The built-in measures. Every module here is loaded, so a new one needs no listing."""
