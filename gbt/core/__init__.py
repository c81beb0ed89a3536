"""What every layer uses: checks, limits, warnings, keyed draws and exact sums."""
