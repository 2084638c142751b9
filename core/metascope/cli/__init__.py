"""The command line. Commands import the library's heavy parts only when they run."""
