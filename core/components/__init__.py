"""Settings, the registry, and the interfaces that need nothing but data."""
