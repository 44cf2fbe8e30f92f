"""scikit-learn's model selection under the same names, with the work that its fits repeat done once.

Every entry point comes down to a table of cells, one for each setting and split. `sharing` fills those that it
can: `plan` sorts the settings, and `solved` and `fitted` do the work. `cells` hands the rest to scikit-learn, and
`solver`, which offers the same sharing to a study, hands them to the plain sweep.
"""
