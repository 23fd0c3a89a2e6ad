"""The commands that make results. Each is a public function."""
