"""The routes. Each is one call of the public `Matcher` API."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import copy_context
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPBearer

from keras_mpcnn._utils.forks import PerProcess
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.serve import schemas
from keras_mpcnn.serve.home import home_page
from keras_mpcnn.serve.refusals import HANDLERS, Gate, refusal
from keras_mpcnn.version import __version__

# Each request is spread over the cores. A second thread prepares the next request meanwhile,
# and lets short requests past a long one.
_SCORING_THREADS = 2
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": schemas.Refusal, "description": "The request is wrong, or past a limit."},
    503: {"model": schemas.Refusal, "description": "Too many requests are waiting."},
}


def create_app(matcher: Matcher, corpus: Any = None, *, api_key: str | None = None) -> FastAPI:
    """Build the ASGI application that `mpcnn serve` runs, to run or mount it yourself.

    Args:
        matcher: A model, as from `Matcher.load`.
        corpus: What `matcher.index` gives, for `/search`.
        api_key: The bearer token that every route but `/` and `/health` then needs.

    Returns:
        A FastAPI application.

    Example:
        >>> "/v2/rerank" in create_app(matcher).openapi()["paths"]
        True
    """
    threads = PerProcess(lambda: ThreadPoolExecutor(_SCORING_THREADS, "scoring"))
    # The gate checks the key. This only declares it in the OpenAPI document.
    security = [] if api_key is None else [Depends(HTTPBearer())]
    routes = APIRouter(responses=_REFUSALS, dependencies=security)

    async def respond(score: Callable[[], Any]) -> Response:
        """Score off the event loop. A ready `Response` skips a slow check against its schema."""
        work = threads.get().submit(copy_context().run, lambda: JSONResponse(score()))
        return await asyncio.wrap_future(work)

    @routes.post("/predict", response_model=list[schemas.Prediction])
    async def predict(body: schemas.PredictRequest) -> Response:
        """Score pairs of texts."""
        return await respond(lambda: matcher.predict_details(body.pairs))

    @routes.post("/v2/rerank", response_model=schemas.RerankResponse)
    @routes.post("/v1/rerank", response_model=schemas.RerankResponse)
    async def rerank(body: schemas.RerankRequest) -> Response:
        """Order documents by how well they match a query, best first."""
        return await respond(lambda: _reranked(matcher, body))

    @routes.post("/rerank", response_model=list[schemas.RankedText])
    async def rerank_texts(body: schemas.TextsRequest) -> Response:
        """The same, in the form of text-embeddings-inference. Every text is returned."""
        return await respond(lambda: _ranked_texts(matcher, body))

    @routes.post("/search", response_model=list[schemas.Hit])
    async def search(body: schemas.SearchRequest) -> Response:
        """Find a query's best matches in the service's corpus."""
        if corpus is None:
            return refusal(404, "This service has no corpus to search. Start it with one.")
        return await respond(lambda: matcher.search(body.query, corpus, body.top_k, body.threshold))

    @routes.get("/info", response_model=schemas.Info)
    async def info() -> Response:
        """Describe the model."""
        return JSONResponse({name: getattr(matcher, name) for name in schemas.Info.model_fields})

    @asynccontextmanager
    async def warmed_up(_: FastAPI) -> AsyncIterator[None]:
        """Start the engine in each worker process, so that no request waits for that."""
        matcher.predict([("a", "a")])
        yield

    app = FastAPI(
        title="keras-mpcnn",
        version=__version__,
        lifespan=warmed_up,
        exception_handlers=HANDLERS,
        docs_url=None,  # these two pages load their scripts from other hosts
        redoc_url=None,
    )
    app.include_router(routes)
    app.add_middleware(Gate, api_key=api_key)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answer at once, with no API key, however busy the service is."""
        return {"status": "ok"}

    app.get("/", include_in_schema=False)(home_page)
    return app


def _reranked(matcher: Matcher, body: schemas.RerankRequest) -> dict[str, Any]:
    results: list[dict[str, Any]] = []
    for hit in matcher.rank(body.query, body.documents, body.top_n):
        results.append(
            {"index": hit["corpus_id"], "relevance_score": _share(matcher, hit["score"])}
        )
        if body.return_documents:
            results[-1]["document"] = {"text": hit["text"]}
    words = sum(len(text.split()) for text in (body.query, *body.documents))
    usage = {"total_tokens": words}
    return {"model": body.model or "keras-mpcnn", "usage": usage, "results": results}


def _ranked_texts(matcher: Matcher, body: schemas.TextsRequest) -> list[dict[str, Any]]:
    scores = {hit["corpus_id"]: hit["score"] for hit in matcher.rank(body.query, body.texts)}
    # These clients expect a score for every text, and an empty one is never a hit.
    scores |= {row: _scale(matcher)[0] for row in range(len(body.texts)) if row not in scores}
    return [
        {"index": row, "score": score if body.raw_scores else _share(matcher, score)}
        | ({"text": body.texts[row]} if body.return_text else {})
        for row, score in scores.items()
    ]


def _scale(matcher: Matcher) -> tuple[float, float]:
    grades = matcher.labels if matcher.task == "similarity" else [0, 1]
    return float(grades[0]), float(grades[-1])


def _share(matcher: Matcher, score: float) -> float:
    low, high = _scale(matcher)
    return min(max((score - low) / (high - low), 0.0), 1.0)
