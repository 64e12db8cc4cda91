"""The bodies of requests and responses. They validate the input, and make the OpenAPI document."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

from keras_mpcnn.data.cells import as_text, quoted
from keras_mpcnn.data.rows import MAX_TEXT_CHARACTERS

MAX_BATCH = 1000  # pairs, documents or hits in one request
MAX_QUERY_CHARACTERS = 20_000  # a query is read again with each document
MAX_RANK_FIELDS = 100

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Query = Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS)]
Label = str | int | float


_QUERY = "How do I reset my password?"
_DOCUMENTS = ["Track a parcel that is late", "Reset a password that you forgot"]


def _example(**body: Any) -> ConfigDict:
    """For OpenAPI, the page at `/`, and the answer to a wrong request."""
    return ConfigDict(json_schema_extra={"examples": [body]})


class Document(BaseModel):
    text: Text


def _text_of(document: Any, request: ValidationInfo) -> Any:
    """An object's text is its `rank_fields`, joined as the columns of a table are."""
    if not isinstance(document, dict):
        return document
    fields = request.data.get("rank_fields") or ["text"]
    if document.keys().isdisjoint(fields):
        raise ValueError(
            f"a document is a string, or an object with a {' or '.join(map(quoted, fields))}. "
            "To rank by other fields, name them in rank_fields"
        )
    for field in fields:
        if isinstance(document.get(field), list | dict):
            raise ValueError(f"its {quoted(field)} must be a string, a number or null")
    return " ".join(filter(None, (as_text(document.get(field)) for field in fields)))


DocumentText = Annotated[
    Text, BeforeValidator(_text_of, json_schema_input_type=Text | dict[str, Any])
]


class PredictRequest(BaseModel, extra="forbid"):
    model_config = _example(pairs=[[_QUERY, document] for document in _DOCUMENTS])

    pairs: list[tuple[Text, Text]] = Field(max_length=MAX_BATCH)


class Prediction(BaseModel):
    """A model of similarity gives only the score."""

    score: float
    label: Label | None = None
    probabilities: dict[str, float] | None = None


class RerankRequest(BaseModel):
    """Other fields that Cohere's and Jina's clients send are ignored."""

    model_config = _example(query=_QUERY, documents=_DOCUMENTS, top_n=2)

    model: str | None = Field(None, description="Any name, which the answer repeats.")
    query: Query
    # Before the documents, whose validation reads it.
    rank_fields: list[str] | None = Field(
        None, max_length=MAX_RANK_FIELDS, description='The fields to join. By default, "text".'
    )
    documents: list[DocumentText] = Field(max_length=MAX_BATCH)
    top_n: int | None = Field(None, ge=1, description="How many to return. By default, all.")
    return_documents: bool | None = Field(None, description="Whether to repeat each text.")

    @field_validator("documents", mode="wrap")
    @classmethod
    def _have_every_field(cls, documents: Any, to_texts: Any, request: ValidationInfo) -> Any:
        """Some documents may lack a field. One that all of them lack is likelier a typo."""
        texts = to_texts(documents)
        objects = [document for document in documents if isinstance(document, dict)]
        for field in request.data.get("rank_fields") or ():
            if objects and not any(field in document for document in objects):
                raise ValueError(
                    f"none has the field {quoted(field)}. Correct it in rank_fields, or send it "
                    "as null"
                )
        return texts


class RerankResult(BaseModel):
    index: int = Field(description="The position in `documents`.")
    relevance_score: float = Field(description="The model's score, scaled to lie from 0 to 1.")
    document: Document | None = None


class Usage(BaseModel):
    total_tokens: int = Field(description="Words, as counted by spaces. Nothing is billed.")


class RerankResponse(BaseModel):
    model: str
    usage: Usage
    results: list[RerankResult]


class TextsRequest(BaseModel):
    """As text-embeddings-inference takes it. Its other fields, such as `truncate`, are ignored."""

    model_config = _example(query=_QUERY, texts=_DOCUMENTS)

    query: Query
    texts: list[Text] = Field(max_length=MAX_BATCH)
    raw_scores: bool | None = Field(None, description="Whether to leave the scores unscaled.")
    return_text: bool | None = Field(None, description="Whether to repeat each text.")


class RankedText(BaseModel):
    index: int = Field(description="The position in `texts`.")
    score: float
    text: str | None = None


class SearchRequest(BaseModel, extra="forbid"):
    model_config = _example(query=_QUERY, top_k=3)

    query: Query
    top_k: int = Field(10, ge=1, le=MAX_BATCH)
    threshold: float | None = Field(None, allow_inf_nan=False, description="The lowest score.")


class Hit(BaseModel):
    corpus_id: int = Field(description="The position in the corpus.")
    score: float
    text: str
    span: tuple[int, int] | None = Field(None, description="The window that gave the score.")
    row: dict[str, Any] | None = Field(None, description="The other columns of a table.")


class Info(BaseModel):
    task: str
    labels: list[Label]
    threshold: float | None


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and the way out.")
