"""`auto`: which experts suit which data."""
