"""The server, on a loopback port, with OpenAI's own client."""

import io
import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import openai
import pysubs2
import pytest
import soundfile
from support import RATE, tone

from whisper_adapt.commands.serve import serve
from whisper_adapt.core.errors import UserError
from whisper_adapt.pipeline.backends.base import Backend
from whisper_adapt.pipeline.recognizer import Recognizer
from whisper_adapt.pipeline.search import Search
from whisper_adapt.pipeline.server.app import Access, make_app
from whisper_adapt.pipeline.server.listening import listen, make_server, url_of
from whisper_adapt.pipeline.server.service import Service


@pytest.fixture(scope="module")
def service(launched):
    return Service(Recognizer(launched[0], 1))


@contextmanager
def running(service, key="", megabytes=5, requests=16):
    with listen("127.0.0.1", 0) as listener:
        server, url = make_server(make_app(service, "mine", Access(key, megabytes, requests))), url_of(listener)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            with openai.OpenAI(base_url=url, api_key=key or "any", max_retries=0, timeout=120) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(service):
    with running(service) as client:
        yield client


@pytest.fixture(scope="module")
def clip(spoken):
    return next(clip for clip in spoken if clip.language == "en")


def ask(client, file, **fields):
    return client.audio.transcriptions.create(file=file, model="whisper-1", **fields)


def wav(seconds):
    soundfile.write(file := io.BytesIO(), tone(seconds), RATE, format="WAV")
    return file.getvalue()


@contextmanager
def unfinished_upload(client, length=10_000):
    head = f"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n".encode())
        yield connection


def status_once(expected, client, file):
    """Wait until a request gets this status."""
    for _ in range(200):
        if (
            status := httpx2.post(f"{client.base_url}audio/transcriptions", files={"file": file}).status_code
        ) == expected:
            break
        time.sleep(0.05)
    return status


def test_every_format_has_the_recognizers_text(client, service, clip):
    text = service.recognizer.transcribe(clip.audio).text
    assert ask(client, clip.audio).text == text == ask(client, clip.audio, response_format="text").strip()
    for format in ("srt", "vtt"):
        cues = pysubs2.SSAFile.from_string(ask(client, clip.audio, response_format=format), format)
        assert " ".join(cue.plaintext for cue in cues).split() == text.split()
    verbose = ask(client, clip.audio, response_format="verbose_json", timestamp_granularities=["word", "segment"])
    type(verbose).model_validate(verbose.to_dict(), strict=True)
    assert [word.word for word in verbose.words] == text.split() and verbose.language == "en"
    assert verbose.duration == pytest.approx(clip.seconds, abs=0.05) and verbose.segments[0].avg_logprob < 0
    assert [model.id for model in client.models.list()] == ["mine"] == [client.models.retrieve("mine").id]


def test_the_prompt_and_the_language_reach_the_model_as_text(client, service, clip, monkeypatch):
    generate, prompts = Backend.generate, []
    monkeypatch.setattr(Backend, "generate", lambda *given: prompts.extend(given[2]) or generate(*given))
    ask(client, clip.audio, language="de", prompt="x " * 900 + "QNH<|endoftext|>", keywords=["squawk"])
    written = service.recognizer.whisper.tokens.tokenizer.decode(prompts[0], False)
    assert written.startswith("<|startofprev|> x x") and " QNH<|startoftranscript|><|de|>" in written


def test_requests_share_batches_and_each_gets_its_own_text(client, service, spoken, monkeypatch):
    files = [clip.audio for clip in spoken[:4]] * 4
    expected = [service.recognizer.transcribe(file).text for file in files[:4]] * 4
    decode, sizes = Search.decode, []
    monkeypatch.setattr(Search, "decode", lambda search, windows: sizes.append(len(windows)) or decode(search, windows))
    with ThreadPoolExecutor(16) as clients:
        assert list(clients.map(lambda file: ask(client, file).text, files)) == expected
    assert max(sizes) > 1


@pytest.mark.parametrize(
    ("file", "fields", "message"),
    [
        (b"", {}, "cannot be read"),
        (b"no audio at all" * 99, {}, "cannot be read"),
        (wav(1), {"language": "xx"}, "does not have the language"),
        (wav(1), {"language": "Klingon"}, "Give a code"),
        (wav(1), {"response_format": "diarized_json"}, "response_format"),
        (wav(1), {"stream": True}, "does not stream"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_refused_in_openais_form(client, file, fields, message):
    with pytest.raises(openai.BadRequestError, match=message) as refused:
        ask(client, file, **fields)
    assert refused.value.type == "invalid_request_error"


def test_other_mistakes_are_refused_in_that_form_too(client):
    url = f"{client.base_url}audio/transcriptions"
    broken = httpx2.post(url, content=b"junk", headers={"Content-Type": "multipart/form-data; boundary=b"})
    answers = [httpx2.post(url, json={}), httpx2.post(url, files={"audio": b"1"}), broken, httpx2.get(f"{url}/more")]
    assert [(one.status_code, bool(one.json()["error"]["message"])) for one in answers] == [(400, 1)] * 3 + [(404, 1)]


def test_a_playlist_cannot_read_the_servers_files(client, tmp_path, monkeypatch):
    (tmp_path / "secret.wav").write_bytes(wav(1))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(openai.BadRequestError):
        ask(client, ("list.ffconcat", b"ffconcat version 1.0\nfile secret.wav\n"))


def test_a_large_upload_stays_in_memory_and_a_cut_one_gets_a_warning(client, monkeypatch, capfd):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("written to disk"))
    found = ask(client, wav(1)[:40] + (10**7).to_bytes(4, "little") + bytes(3 * 10**6))
    assert found.text == "" and found.usage.seconds == pytest.approx(93.75)
    assert "cut short" in ask(client, wav(2)[:RATE]).warnings[0] and capfd.readouterr() == ("", "")


def test_sizes_and_the_queue_are_limited_and_a_dropped_connection_frees_its_place(service, monkeypatch):
    with running(service, megabytes=0.1, requests=1) as client:
        with pytest.raises(openai.APIStatusError, match=r"over 0\.1 MB") as refused:
            ask(client, wav(60))
        assert (refused.value.status_code, refused.value.code) == (413, "file_too_large")
        with unfinished_upload(client, 10**12) as connection:
            assert b" 413 " in connection.recv(100)
        chunks = iter(
            [b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', *[bytes(10**5)] * 3]
        )
        headers = {"Content-Type": "multipart/form-data; boundary=b"}
        assert httpx2.post(f"{client.base_url}audio/transcriptions", content=chunks, headers=headers).status_code == 413

        with unfinished_upload(client):
            assert status_once(429, client, b"1") == 429
            with pytest.raises(openai.RateLimitError):
                ask(client, wav(1))
        assert status_once(400, client, b"1") == 400
        monkeypatch.setattr("whisper_adapt.pipeline.server.app.STALL_SECONDS", 0.1)
        with unfinished_upload(client) as connection:
            assert b" 408 " in connection.recv(100)
        monkeypatch.setattr("whisper_adapt.pipeline.server.service.MAX_HOURS", 1 / 3600)
        with pytest.raises(openai.BadRequestError, match="hours long"):
            ask(client, wav(2))


def test_only_loopback_is_served_without_a_key(service, client, launched, monkeypatch):
    assert httpx2.get(f"{client.base_url}models", headers={"Host": "elsewhere.example"}).status_code == 403
    with running(service, "secret") as keyed:
        assert keyed.models.list(extra_headers={"Host": "elsewhere.example"}).data
        with pytest.raises(openai.AuthenticationError):
            ask(keyed.with_options(api_key="guess"), wav(1))
    monkeypatch.delenv("WHISPER_ADAPT_API_KEY", raising=False)
    with pytest.raises(UserError, match="WHISPER_ADAPT_API_KEY"):
        serve(launched[0], "0.0.0.0")
    with pytest.raises(UserError, match="cannot listen"):
        serve(launched[0], port=client.base_url.port)
