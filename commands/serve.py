"""`serve`: answer OpenAI's transcription API over HTTP."""

import os
import signal
import sys
from pathlib import Path
from typing import Any

from ..convert.served import load_recognizer
from ..core.errors import UserError
from ..core.progress import note

KEY_VARIABLE = "WHISPER_ADAPT_API_KEY"  # other users can read a command line, so the key is no option


def serve(
    model: Path | str,
    host: str = "127.0.0.1",
    port: int = 8000,
    language: str | None = None,
    max_upload_mb: float = 100,
    max_requests: int = 64,
    **options: Any,
) -> None:
    """Serve until the process is told to stop. `options` go to the `Recognizer`."""
    try:
        from ..pipeline.server.app import Access, is_loopback, make_app
        from ..pipeline.server.listening import listen, make_server, url_of
        from ..pipeline.server.service import Service
    except ModuleNotFoundError as error:
        raise UserError(f"The server needs {error.name}: pip install fastapi python-multipart uvicorn") from None
    access = Access(os.environ.get(KEY_VARIABLE, "").strip(), max_upload_mb, max_requests)
    if not access.key and not is_loopback(host):
        raise UserError(f"Other machines could reach {host or 'every address'}, so set {KEY_VARIABLE} to a secret.")
    if not (max_upload_mb > 0 and max_requests > 0):
        raise UserError("The upload's size and the number of requests must be above 0.")
    with listen(host, port) as listener:
        name = Path(model).resolve().name if Path(model).exists() else str(model)
        server = make_server(make_app(Service(load_recognizer(model, **options), language), name, access))
        note(f"Serving {name} at {url_of(listener)}")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Uvicorn raises it again, once all are answered
        server.run([listener])
