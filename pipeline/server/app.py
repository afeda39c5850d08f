"""The routes, and the guards before them: who may ask, how much, and how many at once."""

import asyncio
import hmac
import ipaddress
import threading
import time
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fastapi import Depends, FastAPI, Request, Response
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from ...core.container import Upload
from ...core.errors import UserError
from .protocol import Parameters, Refusal, answer
from .service import Service

STALL_SECONDS = 60  # without a byte, after which an upload gives up its place in the queue
MAX_FIELD_BYTES = 2**16


@dataclass(frozen=True)
class Access:
    key: str  # without one, only requests to a loopback name are answered
    max_upload_mb: float
    max_requests: int  # that are being uploaded, waiting or decoded


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def make_app(service: Service, name: str, access: Access) -> FastAPI:
    """`name` is the model's id. No telemetry is recorded, whatever the environment asks for."""

    async def authorize(request: Request) -> None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if access.key and not (scheme.lower() == "bearer" and hmac.compare_digest(key.encode(), access.key.encode())):
            raise Refusal(401, "The API key is missing or wrong.", "invalid_api_key")
        # A web page can give its own name a loopback address, and a proxy can pass on the whole network.
        if not access.key and not is_loopback(request.url.hostname or ""):
            raise Refusal(403, "Without an API key, this server answers only as localhost.")

    app = FastAPI(
        openapi_url=None,
        dependencies=[Depends(authorize)],
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in (Refusal, UserError, MultiPartException, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)
    model = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "whisper-adapt"}
    workers, places = ThreadPoolExecutor(access.max_requests), asyncio.Semaphore(access.max_requests)

    @app.get("/v1/models")
    async def list_models() -> dict[str, object]:
        return {"object": "list", "data": [model]}

    @app.get("/v1/models/{_asked:path}")
    async def retrieve_model(_asked: str) -> dict[str, object]:
        return model

    @app.post("/v1/audio/transcriptions")
    async def transcribe(request: Request) -> Response:
        if places.locked():
            raise Refusal(429, f"The server is busy with {access.max_requests} requests. Try again.", "queue_full")
        async with places:
            upload, asked = await _read_form(request, access.max_upload_mb)
            abandoned = threading.Event()

            def work() -> Response:
                transcript, seconds = service.transcribe(upload, asked, abandoned)
                return answer(transcript, seconds, asked, term=bool(service.recognizer.vocabulary))

            leaving = asyncio.ensure_future(request.receive())  # after the body, only a disconnection can come
            leaving.add_done_callback(lambda _: abandoned.set())
            try:
                return await asyncio.wrap_future(workers.submit(work))
            finally:
                leaving.cancel()

    return app


async def _read_form(request: Request, max_mb: float) -> tuple[Upload, Parameters]:
    """Parse the body in memory. The framework would spool it to disk, and refuse a large one in its own words."""
    limit = round(max_mb * 2**20)
    too_large = Refusal(413, f"The upload is over {max_mb:g} MB. Compress it, or send it in parts.", "file_too_large")
    if int(request.headers.get("Content-Length", 0)) > limit:
        raise too_large
    if not request.headers.get("Content-Type", "").lower().startswith("multipart/form-data"):
        raise Refusal(400, "The request must be multipart/form-data.")

    async def body() -> AsyncGenerator[bytes]:
        chunks, size = request.stream(), 0
        try:
            while chunk := await asyncio.wait_for(anext(chunks, b""), STALL_SECONDS):
                if (size := size + len(chunk)) > limit:
                    raise too_large
                yield chunk
        except TimeoutError:
            raise Refusal(408, f"The upload stalled for {STALL_SECONDS} s.") from None

    parser = MultiPartParser(request.headers, body(), max_files=1, max_part_size=MAX_FIELD_BYTES)
    parser.spool_max_size = limit
    form = await parser.parse()
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Refusal(400, "The request has no file.", "missing_required_parameter", "file")
        return Upload(await file.read()), Parameters.of(form)
    finally:
        await form.close()


async def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return error.response()
        case HTTPException():
            return Refusal(error.status_code, error.detail).response()
        case UserError() | MultiPartException() | ClientDisconnect():
            return Refusal(400, str(error)).response()
    return Refusal(500, "The server failed on this request.").response()
