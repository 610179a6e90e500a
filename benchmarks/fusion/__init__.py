"""The parts of the fusion benchmark."""
