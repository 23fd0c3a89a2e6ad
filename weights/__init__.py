"""The adapters that come with the learned metrics. `harness train` made each folder, as its card says."""
