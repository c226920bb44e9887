"""Language models behind one protocol, and the wrapper that makes calling them dependable."""
