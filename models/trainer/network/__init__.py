"""Training a network. Only `layers` and `fitting` import PyTorch."""
