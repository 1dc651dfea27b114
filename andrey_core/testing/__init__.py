"""For testing searches and plugins: the oracle, the conformance suite and simulated data."""

from andrey_core.testing.oracle import Oracle

__all__ = ["Oracle"]
