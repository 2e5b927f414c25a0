"""Bytes of a stream to its events, and back."""

import base64
import json
import re
import struct
import zlib
from collections.abc import Iterator
from typing import Protocol

import msgspec

from harnessdoc.runtime.replies import Json

DONE = b"data: [DONE]\n\n"
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder(enc_hook=str).encode
_BLANK_LINE = re.compile(rb"\n\r?\n")
# Ends of "usage", "usageMetadata", "finish_reason" and "finishReason". A shared first letter makes it one quick pass.
_has_usage_or_reason = re.compile(rb's(?:age\w*": ?{|on": ?")').search


class Framing(Protocol):
    content_type: str
    rest: bytes  # What is left of a frame that has not ended.

    def split(self, data: bytes) -> Iterator[bytes]:
        """Each frame that `data` completes."""

    def event_in(self, frame: bytes) -> Json | None: ...

    def is_plain(self, data: bytes) -> bool:
        """Whether `data` is whole frames with no usage, reason to stop or end in them. Most need no parsing."""

    def join(self, event: Json) -> bytes: ...


class ServerSentEvents:
    content_type = "text/event-stream"

    def __init__(self, named: bool) -> None:
        self.rest = b""
        self._named = named

    def split(self, data: bytes) -> Iterator[bytes]:
        data, start = self.rest + data, 0
        for gap in _BLANK_LINE.finditer(data, max(len(self.rest) - 3, 0)):
            yield data[start : gap.end()]
            start = gap.end()
        self.rest = data[start:]

    def event_in(self, frame: bytes) -> Json | None:
        return parsed(b"\n".join([line[5:] for line in frame.splitlines() if line.startswith(b"data:")]))

    def is_plain(self, data: bytes) -> bool:
        return data[-3:] == b"}\n\n" and not _has_usage_or_reason(data)

    def join(self, event: Json) -> bytes:
        name = f"event: {event['type']}\n".encode() if self._named and "type" in event else b""
        return name + b"data: " + encode(event) + b"\n\n"


class BedrockEvents:
    """Amazon's binary frames: two lengths and a checksum, headers, a payload and another checksum."""

    content_type = "application/vnd.amazon.eventstream"
    rest = b""
    _HEADERS = b"\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"

    def split(self, data: bytes) -> Iterator[bytes]:
        self.rest += data
        while 16 <= (size := int.from_bytes(self.rest[:4])) <= len(self.rest):
            frame, self.rest = self.rest[:size], self.rest[size:]
            yield frame

    def event_in(self, frame: bytes) -> Json | None:
        payload = parsed(frame[12 + int.from_bytes(frame[4:8]) : -4]) or {}
        return parsed(base64.b64decode(payload.get("bytes", "")))

    def is_plain(self, data: bytes) -> bool:
        return False

    def join(self, event: Json) -> bytes:
        payload = self._HEADERS + encode({"bytes": base64.b64encode(encode(event)).decode()})
        lengths = struct.pack(">II", len(payload) + 16, len(self._HEADERS))
        frame = lengths + zlib.crc32(lengths).to_bytes(4) + payload
        return frame + zlib.crc32(frame).to_bytes(4)


def framing_for(api: str, path: str) -> Framing:
    if path.endswith(("/invoke-with-response-stream", "/converse-stream")):
        return BedrockEvents()
    return ServerSentEvents(named=api not in ("chat", "gemini"))


def parsed(data: bytes) -> Json | None:
    """None unless `data` is a JSON object. What is wrong with it is for the SDK to say."""
    try:
        value = _decode(data)
    except ValueError:
        try:
            value = json.loads(data)  # The SDKs' parser, which also takes half of a surrogate pair.
        except ValueError:
            return None
    return value if isinstance(value, dict) else None


def encode(body: Json) -> bytes:
    try:
        return _encode(body)
    except UnicodeEncodeError:  # Half of a surrogate pair again.
        return json.dumps(body, default=str).encode()
