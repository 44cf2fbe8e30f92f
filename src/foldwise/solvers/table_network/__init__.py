"""A small neural network made for tables, trained by compiled code and BLAS.

`inputs` prepares the columns, `training` runs the compiled `steps`, and `model` holds what comes of it.
"""
