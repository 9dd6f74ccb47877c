"""Token samplers. Importing a device's module registers its implementations."""

from tinykernels import cpu, cuda
from tinykernels.sampling import samplers

__all__ = ["cpu", "cuda", "samplers"]
