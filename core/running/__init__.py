"""Runs a pipeline's units: in this process, in several, or on a cluster."""
