"""Why do spare outputs break a binary classifier only when a sigmoid comes before the loss?

Run it as `python examples/output_layers.py airline_satisfaction.csv satisfaction`, or on any other table.
"""

import argparse

import foldwise

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the table's file")
    parser.add_argument("target", help="the column to predict")
    parser.add_argument("features", nargs="*", help="the columns to predict from; by default all")
    given = parser.parse_args()

    # The defaults are the study's: 128, 64 and 32 units, and 200 full-batch Adam steps at 0.01.
    print(foldwise.heads(given.data, target=given.target, features=given.features))
