"""How each loss's targets scatter: a step of the posterior sampler, and a way to draw targets."""
