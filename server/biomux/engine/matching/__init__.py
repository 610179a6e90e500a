"""From a probe's templates to a decision."""
