"""Support vector machines for many kernels, costs, splits and class pairs at once."""
