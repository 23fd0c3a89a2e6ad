"""The bundled languages other than Python, one `Language` to a module."""
