"""Many people's results as ranked tables. docs/leaderboard.md gives the rules."""
