"""What the name of a column says about its role."""

import re

_TEXT = "sentence|sent|text|question|string|phrase|title|word|name|satz|frase|texte|texto|s|q|t|"


def _either_side(marks: str, others: str) -> re.Pattern[str]:
    return re.compile(f"({_TEXT})({marks})|({marks})({_TEXT})|{others}")


_WHOLE_NAMES = {
    "text_a": _either_side("0|1|a|left|first", "question|query|premise|anchor|prompt|claim"),
    "text_b": _either_side(
        "2|b|right|second",
        "answer|sentence|passage|document|doc|hypothesis|candidate|response|reply|evidence",
    ),
    "negative": re.compile(f"(hard)?neg(ative)?s?({_TEXT}|passage|answer|document|doc)\\d*"),
    "label": re.compile("(gold)?labels?"),
    "class": re.compile("((gold)?labels?|class|category|queue|department|team)(id|name|text)?"),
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
_OFFICIAL_WORDS = re.compile(
    "soc|social|ssn|tax|vat|national|passport|licen[cs]e|npi|gtin|ean|isbn"
)
_ASIDE_WORDS = re.compile(
    "date|time|timestamp|created|updated|year|notes?|comments?|remarks?|url|split|fold|author"
    "|annotator|genre|source|lang|language"
)
_SIDES = {"left": "left", "ltable": "left", "l": "left", "first": "a", "a": "a", "1": "a"} | {
    "right": "right", "rtable": "right", "r": "right", "second": "b", "b": "b", "2": "b",
}  # fmt: skip
_TEXT_HEADERS = re.compile(
    "(text|sentence|content|question|passage|document|title|description|message|comment|subject"
    "|name|utterance|answer|response|review|ticket|product|item|phrase|headline|note|prompt)s?"
    "|body|query|queries|summary|feedback|frage|nachricht|texte|texto|pregunta|titel|titre"
)
_WORDS_OF_A_SENTENCE = re.compile("i|my|a|an|the|this|your|our|no|not|is|please|wrong")


def words(name: str) -> list[str]:
    """Split at punctuation, digits and changes of case: "#1 QuestionID" is 1, question, id."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def simplified(name: str) -> str:
    return "".join(words(name))


def means(role: str, name: str) -> bool:
    simple = simplified(name)
    return not simple.isdecimal() and bool(_WHOLE_NAMES[role].fullmatch(simple))


def side(name: str) -> str | None:
    """The side of a pair that a name marks, as "left_title" and "title_b" do."""
    parts = words(name)
    return (_SIDES.get(parts[0]) or _SIDES.get(parts[-1])) if len(parts) > 1 else None


def without_side(name: str) -> str:
    """The name without the mark of its side: "left_title" and "title_b" both give "title"."""
    if not side(name):
        return name
    parts = words(name)
    return "_".join(parts[1:] if parts[0] in _SIDES else parts[:-1])


def is_text_header(name: str) -> bool:
    """Whether this is, with no doubt, the name of a column of texts, such as "body"."""
    bare = name.strip('"').removesuffix(":")
    is_name = bool(re.fullmatch(r"[\w ]+", bare))
    return is_name and bool(_TEXT_HEADERS.fullmatch(simplified(without_side(bare))))


def could_name_texts(name: str) -> bool:
    """Whether this reads like the name of a column of texts, such as "Customer question"."""
    parts = words(name)
    if not 0 < len(parts) <= 3 or name.endswith((".", "?", "!")):
        return False
    is_noun = _TEXT_HEADERS.fullmatch(parts[-1]) or re.fullmatch(r"[^\W_]+(_[^\W_]+)+", name)
    return bool(is_noun) and not any(map(_WORDS_OF_A_SENTENCE.fullmatch, parts))


def hints_at_label(name: str) -> bool:
    return any(map(_LABEL_WORDS.fullmatch, words(name)))


def is_id(name: str) -> bool:
    return has_id_word(name) or bool(_ID_NAMES.fullmatch(simplified(name)))


def has_id_word(name: str) -> bool:
    return any(map(_ID_WORDS.fullmatch, words(name)))


def is_official_id(name: str) -> bool:
    return any(map(_OFFICIAL_WORDS.fullmatch, words(name)))


def is_aside(name: str) -> bool:
    """Whether a column holds metadata, such as a date or an author, and so no text or label."""
    return any(map(_ASIDE_WORDS.fullmatch, words(name)))


def is_known(name: str) -> bool:
    """Whether this is a common name for a column, which a text or a label is unlikely to be."""
    has_role = any(means(role, name) for role in _WHOLE_NAMES if role not in ("negative", "class"))
    return has_role or simplified(name) in ("id", "score", "similarity", "isduplicate")
