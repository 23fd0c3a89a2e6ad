"""Work on Dask workers. The driver alone reads and writes the cache; docs/clusters.md has the design."""
