"""Many small networks, trained as one batched PyTorch model with independent weights.

`design`, `member` and `network` describe what to train and what came of it, and import without PyTorch.
`train` does the work, on a `stack` of `layers` and a `loss`.
"""
