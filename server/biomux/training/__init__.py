"""Fits a recipe and writes its bundle. The parts bring their own libraries, such as torch."""
