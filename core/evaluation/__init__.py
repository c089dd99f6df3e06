"""What is compared, and how it scored: pipelines, folds, units, metrics and significance."""
