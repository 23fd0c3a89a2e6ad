"""Tools for plugin authors: a package to start from, and the checks that it should pass."""
