"""`serve` beside `transcribe`, and beside a plain FastAPI wrapper around stock faster-whisper; then a soak test.

    python benchmarks/server.py RUN [--clips 200] [--stock-clips 32] [--soak 1000]

Sixteen clients, on the same cores, each send a clip of 2 to 6 s as soon as their last is answered. The wrapper has a
worker for each core. In the soak test, one request in ten is broken, and one in ten is dropped before its answer.
"""

import argparse
import io
import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx2
import numpy as np
import psutil
from fastapi import FastAPI, Form, UploadFile
from support import held_out

from whisper_adapt.core.hardware import cores
from whisper_adapt.pipeline.recognizer import Recognizer

CLIENTS, PORT, ROUTE = 16, 8765, "/v1/audio/transcriptions"
URL = f"http://127.0.0.1:{PORT}{ROUTE}"


def stock_app():
    from faster_whisper import WhisperModel

    app, model = FastAPI(), WhisperModel(os.environ["STOCK_MODEL"], "cpu", cpu_threads=1, num_workers=cores())

    @app.post(ROUTE)
    def transcribe(file: UploadFile, language: str = Form()):
        segments, _ = model.transcribe(io.BytesIO(file.file.read()), language, temperature=0)
        return {"text": "".join(segment.text for segment in segments).strip()}

    return app


@contextmanager
def running(*command, **environment):
    program = Path(sys.executable).with_name(command[0])
    with psutil.Popen([program, *command[1:], "--port", str(PORT)], env=os.environ | environment) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.ConnectError):
                    httpx2.get(URL, timeout=None)
                    break
                time.sleep(0.2)
            with httpx2.Client(timeout=None) as client, ThreadPoolExecutor(CLIENTS) as clients:
                yield server, client, clients
        finally:
            server.terminate()


def ask(client, language, content):
    return client.post(URL, files={"file": content}, data={"language": language})


def drop(client, language, content, share):
    """Send this share of a request's body, and hang up."""
    request = client.build_request("POST", URL, files={"file": content}, data={"language": language})
    head, body = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items()), request.read()
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        connection.sendall(f"POST {ROUTE} HTTP/1.1\r\n{head}\r\n".encode() + body[: round(share * len(body))])


def rate(work, contents):
    started, texts = time.perf_counter(), list(work(contents))
    return len(contents) / (time.perf_counter() - started), texts


def soak(server, client, clients, language, contents, texts, count):
    def one(number):
        content, text = contents[number % len(contents)], texts[number % len(texts)]
        if number % 10 == 3:
            return ask(client, language, np.random.default_rng(number).bytes(number % 7 * 999)).status_code == 400
        if number % 10 == 7:
            return drop(client, language, content, 0.5 if number % 20 == 7 else 1) or True
        return ask(client, language, content).json().get("text") == text

    wrong, memory = 0, []
    for part in np.array_split(range(count), 5):
        wrong += list(clients.map(one, part.tolist())).count(False)
        memory.append(f"{server.memory_info().rss / 2**20:.0f}")
    print(f"Soak: {wrong} of {count} answers wrong or lost. MB after each fifth: {', '.join(memory)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--stock-clips", type=int, default=32)
    parser.add_argument("--soak", type=int, default=1000)
    args = parser.parse_args()

    clips = [clip for clip in held_out(args.run, args.split) if 2 <= clip.seconds <= 6]
    clips = [clips[index] for index in np.random.default_rng(0).permutation(len(clips))[: args.clips]]
    contents, language = [clip.audio.read_bytes() for clip in clips], clips[0].language
    recognizer = Recognizer(args.run)
    recognizer.family.backend([language], recognizer.options, many=True).warm_up()
    with running("whisper-adapt", "serve", args.run) as (server, client, clients):
        direct, found = rate(partial(recognizer.transcribe_all, language=language), [clip.audio for clip in clips])
        served, answers = rate(partial(clients.map, partial(ask, client, language)), contents)
        texts = [one.text for one in found]
        assert [answer.json()["text"] for answer in answers] == texts
        print(f"transcribe {direct:.2f} clips/s, serve {served:.2f}: {served / direct:.0%}", flush=True)
        if args.soak:
            soak(server, client, clients, language, contents, texts, args.soak)
    if args.stock_clips:
        wrapper = "uvicorn", "server:stock_app", "--factory", "--app-dir", Path(__file__).parent, "--log-level", "error"
        with running(*wrapper, STOCK_MODEL=str(args.run / "model"), OPENBLAS_NUM_THREADS="1") as (_, client, clients):
            ask(client, language, contents[0]).raise_for_status()
            stock, _ = rate(partial(clients.map, partial(ask, client, language)), contents[: args.stock_clips])
        print(f"The wrapper {stock:.2f} clips/s: serve is {served / stock:.1f}x")


if __name__ == "__main__":
    main()
