"""What the name of a column says about its role."""

import re

_TEXT = "sentence|sent|text|question|string|phrase|title|word|name|satz|frase|texte|texto|s|q|t|"


def _either_side(marks: str, others: str) -> re.Pattern[str]:
    return re.compile(f"({_TEXT})({marks})|({marks})({_TEXT})|{others}")


_WHOLE_NAMES = {
    "text_a": _either_side("1|a|left|first", "question|query|premise|anchor|prompt|claim"),
    "text_b": _either_side(
        "2|b|right|second",
        "answer|sentence|passage|document|doc|hypothesis|candidate|response|reply|evidence",
    ),
    "label": re.compile("(gold)?labels?"),
    "group": re.compile("group(id)?|(q|query|question)id"),
    "cluster": re.compile("(dup(licate)?)?(cluster|group|topic|intent)(id|name|no|number)?"),
    "text": re.compile("text|sentence|content|body|question|query|passage|document|title"),
}
_LABEL_WORDS = re.compile(
    "labels?|score|sim|similar(ity)?|relatedness|relevan(t|ce)|duplicate|paraphrase|match|class"
    "|gold|target|quality|rating|grade|entailment|judge?ment|y"
)
_ID_WORDS = re.compile("[pqsu]?ids?|idx|index|uuid|guid|key")
_ID_NAMES = re.compile(r"no|nr|num|number|row|line|unnamed0")
_ASIDE_WORDS = re.compile(
    "date|time|timestamp|created|updated|year|notes?|comments?|remarks?|url|split|fold|author"
    "|annotator|genre|source|lang|language"
)


def words(name: str) -> list[str]:
    """Split at punctuation, digits and changes of case: "#1 QuestionID" is 1, question, id."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def simplified(name: str) -> str:
    return "".join(words(name))


def means(role: str, name: str) -> bool:
    simple = simplified(name)
    return not simple.isdecimal() and bool(_WHOLE_NAMES[role].fullmatch(simple))


def hints_at_label(name: str) -> bool:
    return any(map(_LABEL_WORDS.fullmatch, words(name)))


def is_id(name: str) -> bool:
    return any(map(_ID_WORDS.fullmatch, words(name))) or bool(_ID_NAMES.fullmatch(simplified(name)))


def is_aside(name: str) -> bool:
    """A column that tells about the pair, such as its date, and is seldom part of it."""
    return any(map(_ASIDE_WORDS.fullmatch, words(name)))


def is_known(name: str) -> bool:
    """A common header, and not something that a text or a label is likely to be."""
    has_role = any(means(role, name) for role in _WHOLE_NAMES)
    return has_role or simplified(name) in ("id", "score", "similarity", "isduplicate")
