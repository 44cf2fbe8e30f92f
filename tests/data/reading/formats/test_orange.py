import pytest

from foldwise.data.options import Reading
from foldwise.data.reading import source

NAMES = "height\tzone\tplot\tsoil\n"
ROWS = "".join(f"{at / 4}\t{at % 3}\tp{at}\t{'wet' if at % 2 else 'dry'}\n" for at in range(8))


@pytest.mark.parametrize(
    "header",
    [
        "c\td\ts\td\n\t\tm\tc\n",
        "continuous\t0 1 2\tstring\tdry wet\nunit=m\t\tmeta\tclass\n",
        "\td\t\t\n\t\tignore\tclass\n",
    ],
)
def test_types_and_roles_are_followed(save, header):
    table = source.read(save(NAMES + header + ROWS), Reading())
    assert (len(table), table.target, list(table.set_aside)) == (8, "soil", ["plot"])
    assert table.categories - {"soil"} == {"zone"}


@pytest.mark.parametrize("roles", ["", "\n", "\t\t\t\n"])
def test_types_without_roles(save, roles):
    table = source.read(save(NAMES + "c\td\ts\td\n" + roles + ROWS), Reading())
    assert (len(table), table.target, table.categories) == (8, None, {"zone", "soil"})


def test_data_in_the_same_letters_is_data(save):
    table = source.read(save("first,second,label\nc,t,d\nc,c,c\nt,c,d\nc,t,c\nt,t,d\n"), Reading(), ["label"])
    assert len(table) == 5
