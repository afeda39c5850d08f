"""Running the application on a socket."""

import logging
import socket

import uvicorn
from fastapi import FastAPI

from ...core.errors import UserError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"The server cannot listen on {host} at port {port} ({error}).") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"


def make_server(app: FastAPI) -> uvicorn.Server:
    """It logs only its own failures."""
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the bytes of a broken upload
    return uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False, server_header=False, ws="none"))
