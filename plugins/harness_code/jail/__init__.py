"""This is the sandbox. It uses only the standard library and relative imports, so a bare interpreter can load it.

`pool` runs in the harness. Each of its workers is a `server`, which forks a `child` for each program and has
`watch` supervise it. A Python function with its tests is one request, which `trial` runs. Anything else is a job in
the harness, which sends one step at a time, such as a build or a run on one input, and reads its `streams`.
"""
