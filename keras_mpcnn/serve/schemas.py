"""The bodies of requests and responses. They validate the input, and make the OpenAPI document."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from keras_mpcnn.serve.limits import MAX_BATCH, MAX_TEXT_CHARACTERS

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Label = str | int | float


class Document(BaseModel):
    text: Text


def _text_of(document: Any) -> Any:
    if isinstance(document, dict) and "text" not in document:
        raise ValueError('a document is a string, or an object with a "text"')
    return document["text"] if isinstance(document, dict) else document


DocumentText = Annotated[Text, BeforeValidator(_text_of, json_schema_input_type=Text | Document)]


class PredictRequest(BaseModel, extra="forbid"):
    pairs: list[tuple[Text, Text]] = Field(max_length=MAX_BATCH)


class Prediction(BaseModel):
    """A model of similarity gives only the score."""

    score: float
    label: Label | None = None
    probabilities: dict[str, float] | None = None


class RerankRequest(BaseModel):
    """Other fields that Cohere's and Jina's clients send, such as `model`, are ignored."""

    query: Text
    documents: list[DocumentText] = Field(max_length=MAX_BATCH)
    top_n: int | None = Field(None, ge=1, description="How many to return. By default, all.")
    return_documents: bool | None = Field(None, description="Whether to repeat each text.")


class RerankResult(BaseModel):
    index: int = Field(description="The position in `documents`.")
    relevance_score: float = Field(description="The model's score, on the scale of its labels.")
    document: Document | None = None


class RerankResponse(BaseModel):
    results: list[RerankResult]


class SearchRequest(BaseModel, extra="forbid"):
    query: Text
    top_k: int = Field(10, ge=1, le=MAX_BATCH)
    threshold: float | None = Field(None, allow_inf_nan=False, description="The lowest score.")


class Hit(BaseModel):
    corpus_id: int = Field(description="The position in the corpus.")
    score: float
    text: str
    row: dict[str, Any] | None = Field(None, description="The other columns of a table.")


class Info(BaseModel):
    task: str
    labels: list[Label]
    threshold: float | None


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and the way out.")
