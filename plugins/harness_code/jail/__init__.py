"""This is the sandbox. It uses only the standard library and relative imports, so a bare interpreter can load it.

`pool` runs in the harness. Each of its workers is a `server`, which forks a `child` for each program and has
`watch` supervise it.
"""
