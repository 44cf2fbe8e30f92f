"""scikit-learn's model selection under the same names, with the work that its fits repeat done once.

Every entry point comes down to a table of cells, one for each setting and split. `plan` sorts the settings,
`solved` and `fitted` fill the cells that they can, and `cells` hands the rest to scikit-learn.
"""
