"""`auto`: which experts suit which data, and how far to lean towards the rare classes."""
