"""What every other folder uses: errors, arrays, seeds, limits, progress and safe files."""
