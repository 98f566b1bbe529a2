"""Dask input. Nothing here is imported until a Dask collection turns up."""
