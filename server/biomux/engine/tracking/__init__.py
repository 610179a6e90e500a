"""From observations to tracks, each with the evidence on one person."""
