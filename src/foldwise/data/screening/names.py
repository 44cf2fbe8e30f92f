"""What a column's name says about its part."""

import re

_PEOPLE = "subject|subj|patient|participant|person|speaker|user|customer|client|student|animal|donor|被験者|患者|顧客"
_PEOPLE_OR_COUNTS = "employee|staff|member|household|respondent|child|player|pt"  # household: 1 to 8
_LABEL = "id|no|nr|nbr|num|number|code|key|name|番号"
_PERSON = re.compile(
    rf"(?:{_PEOPLE}) ?(?:{_LABEL})?|(?:{_PEOPLE_OR_COUNTS}) ?(?:id|code|key|name)|u?subjid|mrn|pid|uid"
)
_IDENTIFIER = re.compile(r"(?:.* |.*[^ -~])?(?:id|uuid|guid|identifier)|id .*")
_SERIAL = re.compile(
    r"(?:.* )?(?:no|nr|nbr|number|key|serial)|index|idx|row|rownum|rowid|unnamed 0|index level 0|.*番号|"
)
_DATE = re.compile(r"(?:.* )?(?:date|datetime|timestamp)|year|日付|日時")
_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])dob(?![a-z])|生年|誕生")


def says_person(name: str) -> bool:
    return _PERSON.fullmatch(_words(name)) is not None


def says_unit(name: str) -> bool:
    """A bare "id" that recurs names whatever the rows were measured on."""
    return says_person(name) or _words(name) == "id"


def says_identifier(name: str) -> bool:
    return says_person(name) or _IDENTIFIER.fullmatch(_words(name)) is not None


def says_serial(name: str) -> bool:
    """Weak evidence, since "platelet number" is a measurement."""
    return _SERIAL.fullmatch(_words(name)) is not None


def says_date(name: str) -> bool:
    return _DATE.fullmatch(_words(name)) is not None


def says_birth(name: str) -> bool:
    """A date of birth is an age, and not when the row was made."""
    return _BIRTH.search(name) is not None


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
