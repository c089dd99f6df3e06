"""The containers: a loaded data set, its neighbourhoods, and the task that a method is given."""
