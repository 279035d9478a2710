"""Readers and writers for the data sets' own file formats."""
