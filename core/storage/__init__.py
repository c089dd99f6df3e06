"""What outlasts a process: run folders, model files and their provenance."""
