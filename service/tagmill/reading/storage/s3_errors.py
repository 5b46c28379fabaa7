"""What obstore's errors mean. It has few classes, so the rest is read from their texts."""

import re
from typing import NamedTuple, Self

_STATUS = re.compile(r"non-2xx status code: (\d{3})")
_CODE = re.compile(r"<Code>([\w.]{1,80})</Code>")
_BUSY = re.compile(r"Throttl|RequestTimeout|SlowDown")  # S3 sends some of these as 400
_UNREADABLE_HEADER = re.compile(r"Generic S3 error: (.{1,200}) contained non UTF-8 characters")
# Only the debugging form of an error says why a request could not be sent.
_NETWORK_CAUSE = re.compile(r"InvalidCertificate\(\s*\w+|ConnectionRefused|dns error|TimedOut")

_PERMISSIONS = "allow s3:GetObject, s3:GetObjectVersion and s3:ListBucket"
_REGION = "set AWS_REGION to the bucket's region"
_FIXES = {
    "AccessDenied": f"{_PERMISSIONS}, and kms:Decrypt for a KMS key",
    "AuthorizationHeaderMalformed": _REGION,
    "IllegalLocationConstraintException": _REGION,
    "InvalidObjectState": "it is archived, so restore it first",
    "NoSuchBucket": "create the bucket, or check `source` and AWS_ENDPOINT_URL",
    "RequestTimeTooSkewed": "set this machine's clock",
}


class Answer(NamedTuple):
    """The HTTP status, or 0, and S3's code. The rest of S3's answer can hold a session token."""

    status: int
    code: str

    @classmethod
    def of(cls, error: Exception, key: str = "") -> Self:
        text = str(error)
        if _STATUS.search(key) or _CODE.search(key):  # which the message repeats
            text = text.replace(key, "")
        status, code = _STATUS.search(text), _CODE.search(text)
        return cls(int(status[1]) if status else 0, code[1] if code else "")

    def may_be_the_objects(self) -> bool:
        """501 is how a store with no versions refuses one."""
        if self.status in (401, 408, 429) or _BUSY.search(self.code):
            return False
        return 400 <= self.status < 500 or self.status == 501

    def __str__(self) -> str:
        fix = _FIXES.get(self.code)
        return f"{self.status} {self.code}".rstrip() + (f"; {fix}" if fix else "")


def unreadable_header(error: Exception) -> str | None:
    """obstore gives up on an object with a header that is not ASCII. This says which."""
    found = _UNREADABLE_HEADER.match(str(error))
    return found[1] if found else None


def is_about_a_listed_key(error: Exception) -> bool:
    return str(error).startswith("Encountered object with invalid path")


def cause_of_outage(error: Exception) -> str:
    answer, text = Answer.of(error), str(error)
    if answer.status in (400, 401, 403) and answer.code not in _FIXES:
        return f"{answer}; check the AWS_* variables"
    if answer.status:
        return str(answer)
    if "BareRedirect" in text:
        return f"the bucket is in another region; {_REGION}"
    cause = text.partition("\n")[0][:300]
    if not (found := _NETWORK_CAUSE.search(text)):
        return cause
    if found[0].startswith("InvalidCertificate"):
        reason = found[0].split("(")[1].strip()
        return f"its certificate is refused ({reason}); for a private CA, set AWS_CA_BUNDLE"
    return f"{cause} ({found[0]})"
