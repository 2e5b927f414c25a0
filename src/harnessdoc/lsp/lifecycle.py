"""The answers that the protocol asks for outside a session, which pygls does not give."""

from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams, JsonRpcInvalidRequest, JsonRpcParseError, JsonRpcServerNotInitialized
from pygls.protocol import LanguageServerProtocol


class Lifecycle(LanguageServerProtocol):
    """Every request gets a response, so that no editor waits for one."""

    has_begun = False
    has_ended = False

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)
        in_session = self.has_begun and not self.has_ended
        if method in (None, types.EXIT) or (not self.has_begun if method == types.INITIALIZE else in_session):
            self.has_begun |= method == types.INITIALIZE
            self.has_ended |= method == types.SHUTDOWN
            super().handle_message(message)
        elif hasattr(message, "id"):
            refusal = JsonRpcInvalidRequest() if self.has_begun else JsonRpcServerNotInitialized()
            self._send_response(message.id, error=refusal.to_response_error())

    def refuse_unreadable(self) -> None:
        self._send_data({"jsonrpc": "2.0", "id": None, "error": JsonRpcParseError().to_response_error()})

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" in data and "method" in data:  # Every object of a message passes through here.
            data = {"params": None} | data  # JSON-RPC lets them be left out, and pygls insists on them.
        try:
            return super().structure_message(data)
        except JsonRpcInvalidParams as error:
            if "id" in data and "method" in data:
                self._send_response(data["id"], error=error.to_response_error())
            raise
