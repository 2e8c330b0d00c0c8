"""The extension for omp. It has no Python API: `affect omp install` sets it up."""

__all__: list[str] = []
