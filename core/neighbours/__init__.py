"""Who a row's neighbours are, and what their labels do to it: search, occurrences, LDI and hubness."""
