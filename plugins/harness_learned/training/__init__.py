"""What all the recipes share: one loop, its folder, its network and its data."""
