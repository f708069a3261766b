"""Build PyTorch's lite interpreter with only what your models need.

`__init__.pyi` lists the public API. Each name is imported on first use, to keep start-up quick.
"""

from pathlib import Path

import lazy_loader

# Installing puts `cli/` and `configs/` inside this package. In a checkout they are beside it.
if not Path(__file__).with_name("configs").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
