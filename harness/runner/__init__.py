"""One task's way from samples to a stored result. `job.py` has the whole of it in one function."""
