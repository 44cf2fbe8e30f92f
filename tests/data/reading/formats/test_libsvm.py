from foldwise.data.load import load
from foldwise.data.new_rows import load_rows


def test_a_huge_index_costs_one_column(save):
    dataset = load(save("+1 1:0.5 1000000000:2 # a comment\n-1 3:1 \n"))
    assert dataset.schema.names == ("1", "3", "1000000000")
    assert dataset.features.numbers.toarray().tolist() == [[0.5, 0, 2], [0, 1, 0]]
    assert dataset.classes.tolist() == [-1, 1]


def test_new_rows_match_by_index(save):
    schema = load(save("1 1:1 5:2\n2 3:1\n")).schema
    assert load_rows(save("0 2:9 5:4\n"), schema).features.numbers.toarray().tolist() == [[0, 0, 4]]
