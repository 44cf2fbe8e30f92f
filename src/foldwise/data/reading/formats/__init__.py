"""One module a format. Each turns what it is given into a `Table`."""
