"""Metagraph neural networks with bandit attribute completion, for heterogeneous graphs.

The public names are listed in ``__init__.pyi`` and imported on first use, so that
counting a pattern or printing ``--help`` does not wait for PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
