"""Settings in groups. `load` reads them all from the environment and files."""
