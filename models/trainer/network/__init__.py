"""Training a network. Only `layers`, `module` and `fitting` import PyTorch."""
