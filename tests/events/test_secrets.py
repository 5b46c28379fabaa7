import json
from base64 import b64decode

import pytest

from tagmill.events.parsing import without_secrets
from tests.support import notifications as sent
from tests.support.decoding import decode
from tests.support.notifications import COOKIE, encoded

HOOK = sent.tusd()
WRAPPED = {
    "alone": HOOK,
    "array": [{"path": "a"}, HOOK],
    "cloudevent": sent.cloudevent(HOOK),
    "encoded twice": json.dumps(HOOK),
    "texts": sent.sqs(sent.sns(HOOK)),
}


@pytest.mark.parametrize("message", WRAPPED.values(), ids=WRAPPED)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_headers_go_and_the_event_can_be_replayed(message, encoding):
    kept = without_secrets(json.dumps(message).encode(encoding))
    assert b"PATCH" in kept
    assert COOKIE.encode() not in kept
    assert repr(decode(kept)) == repr(decode(message))


def test_they_go_from_base64_too():
    kept = json.loads(without_secrets(encoded(sent.pubsub(HOOK))))
    assert COOKIE.encode() not in b64decode(kept["message"]["data"])
    assert decode(kept) == decode(HOOK)


def test_they_go_from_base64_inside_a_text():
    carried = sent.cloudevent(None, data_base64=sent.in_base64(HOOK))
    kept = json.loads(without_secrets(encoded(sent.sqs(carried))))
    assert COOKIE.encode() not in b64decode(json.loads(kept["Records"][0]["body"])["data_base64"])
    assert decode(kept) == decode(carried)


def test_a_message_that_is_cut_anywhere_shows_none_of_them():
    hook = {"Event": {"HTTPRequest": {"Header": {"Cookie": [COOKIE]}}}}
    for whole in (encoded(hook), encoded(sent.sqs(hook))):
        for end in range(len(whole)):
            assert b"session" not in without_secrets(whole[:end])
            assert "session" not in repr(decode(whole[:end]))


@pytest.mark.parametrize(
    "value",
    [
        b"\xff\x00",
        b'{ "path" : "HTTPRequest Header.pdf" }',
        b'{"data": "x", ',
        encoded(sent.pubsub({"a": 1})),
    ],
)
def test_other_messages_keep_their_bytes(value):
    assert without_secrets(value) == value
