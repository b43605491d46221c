"""Training a network. Only `module`, `word_map` and `languages` import PyTorch."""
