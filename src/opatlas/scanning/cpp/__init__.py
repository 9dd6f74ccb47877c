"""Reading C++ without a compiler. What counts as a registration is up to a `Dialect`."""
