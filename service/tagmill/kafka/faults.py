"""What a broker's error codes mean for the worker: try again, or end with the cause."""

from enum import IntEnum

from aiokafka.errors import for_code

from tagmill.model.errors import Unavailable


class Error(IntEnum):
    """The codes that we tell apart, or that aiokafka has no name for, as Kafka names them."""

    UNKNOWN_SERVER_ERROR = -1
    OFFSET_OUT_OF_RANGE = 1
    CORRUPT_MESSAGE = 2
    UNKNOWN_TOPIC_OR_PARTITION = 3
    MESSAGE_TOO_LARGE = 10
    COORDINATOR_LOAD_IN_PROGRESS = 14
    RECORD_LIST_TOO_LARGE = 18
    ILLEGAL_GENERATION = 22
    INCONSISTENT_GROUP_PROTOCOL = 23
    INVALID_GROUP_ID = 24
    UNKNOWN_MEMBER_ID = 25
    INVALID_SESSION_TIMEOUT = 26
    REBALANCE_IN_PROGRESS = 27
    TOPIC_AUTHORIZATION_FAILED = 29
    GROUP_AUTHORIZATION_FAILED = 30
    INVALID_PRODUCER_EPOCH = 47
    INVALID_TXN_STATE = 48
    INVALID_TRANSACTION_TIMEOUT = 50
    CONCURRENT_TRANSACTIONS = 51
    TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
    OPERATION_NOT_ATTEMPTED = 55
    UNSUPPORTED_COMPRESSION_TYPE = 76
    MEMBER_ID_REQUIRED = 79
    GROUP_MAX_SIZE_REACHED = 81
    INVALID_RECORD = 87
    UNSTABLE_OFFSET_COMMIT = 88
    PRODUCER_FENCED = 90


# Trying again cannot help with these.
_FATAL: dict[int, tuple[str, str]] = {
    Error.TOPIC_AUTHORIZATION_FAILED: (
        "acl",
        "an ACL is missing. Allow Read on the input topics, and Write on the output and "
        "dead-letter topics.",
    ),
    Error.GROUP_AUTHORIZATION_FAILED: (
        "acl",
        "an ACL is missing. Allow Read on the group.",
    ),
    Error.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: (
        "acl",
        "an ACL is missing. Allow Write on the transactional ids that have the group's name as "
        "their prefix.",
    ),
    Error.INCONSISTENT_GROUP_PROTOCOL: (
        "broker",
        "another program uses this group. Set kafka.group to a name of its own.",
    ),
    Error.INVALID_GROUP_ID: ("broker", "the name is not valid. Change kafka.group."),
    Error.INVALID_SESSION_TIMEOUT: (
        "broker",
        "set kafka.session_seconds between the broker's group.min.session.timeout.ms and "
        "group.max.session.timeout.ms.",
    ),
    Error.INVALID_TRANSACTION_TIMEOUT: (
        "broker",
        "kafka.transaction_seconds is above the broker's transaction.max.timeout.ms. Lower it.",
    ),
    Error.UNSUPPORTED_COMPRESSION_TYPE: (
        "broker",
        "it does not take this compression. Change kafka.compression.",
    ),
}


class Fault(Exception):
    """A request failed, and may have taken effect all the same. `code` is 0 with no answer."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


def check(code: int, action: str) -> None:
    """Raise unless the code is 0. `action` completes "Kafka refused to"."""
    if not code:
        return
    if code in _FATAL:
        reason, fix = _FATAL[code]
        raise Unavailable(reason, f"Kafka refused to {action}: {fix}")
    known = for_code(code)
    names = {error.value: error.name for error in Error}
    name = known.message if known.errno == code else names.get(code, f"error {code}")
    raise Fault(f"Kafka refused to {action}: {name}", code)
