import json

import pytest

from harnessdoc import Stop
from harnessdoc.runtime.calls import Listener, api_at
from harnessdoc.runtime.clients import attach
from simulated import WAYS, Failure, Reply

every_way = pytest.mark.parametrize("way", WAYS, ids=str)
streamed = pytest.mark.parametrize("way", [way for way in WAYS if way.streams], ids=str)
whole = pytest.mark.parametrize("way", [way for way in WAYS if not way.streams], ids=str)


def listening(way, **hooks):
    """A client whose listener has these hooks, and the list of its finished calls."""
    finished = []
    methods = {name: staticmethod(hook) for name, hook in {"done": finished.append, **hooks}.items()}
    return attach(way.client(), type("Hooks", (Listener,), methods)()), finished


def refuse(*_):
    raise Stop("no")


@every_way
def test_a_listener_changes_the_request(way, server):
    def before(call):
        call.model, call.max_tokens = f"{call.model}-other", 2

    server.script.append("Twelve chars")
    client, finished = listening(way, before=before)
    assert way.ask(client) == "Twelve c"
    assert [request.model for request in server.requests] == [f"{way.model}-other"]
    assert [(call.api, call.cut_off, call.complete, call.status) for call in finished] == [(way.api, True, True, 200)]


@every_way
def test_a_refused_request_is_neither_sent_nor_retried(way, server):
    client, finished = listening(way, before=refuse)
    with pytest.raises(Stop):
        way.ask(client)
    assert server.requests == []
    assert [(call.sent, type(call.error)) for call in finished] == [(False, Stop)]


@every_way
def test_a_scripted_reply_needs_no_server(way, server):
    client, finished = listening(way, before=lambda call: setattr(call, "reply", Reply(["Off", "line"])))
    assert way.ask(client) == "Offline"
    assert server.requests == []
    assert [(call.sent, call.complete) for call in finished] == [(False, True)]


@streamed
def test_chunks_can_be_held_back_and_changed(way, server):
    held = []

    def flush(call):
        return [json.loads(json.dumps(event).replace("secret", "******")) for event in held]

    server.script.append(Reply(["The ", "secret", " is out"]))
    client, _ = listening(way, chunk=lambda call, event: held.append(event) or (), flush=flush)
    assert way.ask(client) == "The ****** is out"


@streamed
def test_a_stream_can_be_stopped(way, server):
    server.script.append(Reply(["The ", "secret", " is out"]))
    client, finished = listening(way, chunk=lambda call, event: refuse() if "secret" in str(event) else [event])
    with pytest.raises(Stop):
        way.ask(client)
    assert [(call.complete, type(call.error)) for call in finished] == [(False, Stop)]


@whole
def test_a_response_can_be_changed(way, server):
    def after(call):
        call.response = json.loads(json.dumps(call.response).replace("secret", "***"))

    server.script.append("A secret")
    assert way.ask(listening(way, after=after)[0]) == "A ***"


@whole
def test_a_listeners_own_error_stops_the_call(way, server):
    client, _ = listening(way, after=lambda call: 1 / 0)
    with pytest.raises(Stop) as stop:
        way.ask(client)
    assert isinstance(stop.value.__cause__, ZeroDivisionError)
    assert len(server.requests) == 1


@every_way
def test_a_providers_error_reaches_the_application_and_the_listener(way, server):
    server.script.append(Failure(401, "bad key"))
    client, finished = listening(way)
    with pytest.raises(Exception, match="bad key"):
        way.ask(client)
    assert [(call.status, call.response) for call in finished] == [(401, None)]


@pytest.mark.parametrize("way", [way for way in WAYS if way.is_async], ids=str)
def test_a_listener_of_an_async_call_may_wait(way, server):
    async def before(call):
        call.reply = Reply("Waited")

    assert way.ask(listening(way, before=before)[0]) == "Waited"


PATHS = {
    "other": """
        /v1/threads/t/runs/r/submit_tool_outputs /v1/videos/edits /v1/videos/extensions /v1/videos/v/remix
        /v1/agents/sessions /v1/agents/sessions/s/events /v1/agents/automations/a/invocations /v1/evals/e/runs
        /v1/fine_tuning/jobs /v1/fine_tuning/alpha/graders/run /v1/realtime/calls /v1/live/sessions/s/fork
        /v1/sessions/s/events /v1/deployments/d/run /v1/dreams /v1beta/triggers/t/executions
        /v1beta/models/m:asyncBatchEmbedContent /v1/projects/p/locations/l/batchPredictionJobs
        /v1/publishers/mistralai/models/m:rawPredict /async-invoke /model/m/invoke-with-bidirectional-stream
    """,
    "aside": "/model/m/count-tokens /v1/publishers/anthropic/models/count-tokens:rawPredict",
    "messages": "/v1/publishers/anthropic/models/m:streamRawPredict",
    None: "/v1/evals/e/runs/r/cancel /v1/live/sessions/s/hangup /v1/sessions/s/archive /api/sessions/s/events",
}


@pytest.mark.parametrize("api", PATHS)
def test_every_path_that_starts_billed_work_is_heard(api):
    assert [path for path in PATHS[api].split() if api_at(path) != api] == []
