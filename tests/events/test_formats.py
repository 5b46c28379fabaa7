import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tagmill.events.arrival import Arrival, Skip
from tagmill.model.settings import Limits
from tests.support import notifications as sent
from tests.support.decoding import WHEN, decode, one, refusal
from tests.support.notifications import TIME, UPLOADS

ODD_KEY = "qc/run 7+8/Prüfung 100%25 %2F.pdf"
IN_S3 = Arrival("qc/a.pdf", "created", "s3://lab", 7, WHEN, WHEN, "e7a9")
IN_AZURE = Arrival("qc/a.pdf", "created", "azure://acct/lab", 7, WHEN, WHEN, "0x8D")
IN_GCS = Arrival(
    "qc/a.pdf", "created", "gs://lab", 7, datetime(2026, 2, 1, 8, tzinfo=UTC), WHEN, "1700"
)


def outcome(item):
    return item.reason if isinstance(item, Skip) else (item.kind, item.version)


@pytest.mark.parametrize("upload", UPLOADS.values(), ids=UPLOADS)
def test_a_key_comes_out_as_it_was_uploaded(upload):
    arrival = one(upload(ODD_KEY))
    assert (arrival.path, arrival.kind, arrival.size) == (ODD_KEY, "created", 7)


@pytest.mark.parametrize("upload", UPLOADS.values(), ids=UPLOADS)
def test_every_format_has_the_limit_on_paths(upload):
    assert refusal(upload("x" * 11), "too_large", limits=Limits(path_chars=10))


@pytest.mark.parametrize("name", sorted(UPLOADS.keys() - {"CloudEvent", "SFTPGo"}))
def test_a_key_that_ends_in_a_slash_is_a_folder(name):
    assert one(UPLOADS[name]("qc/new/")) == Skip("folder")


@given(st.text("a /+%2Ffü&\\", min_size=1).map("{}.x".format), st.sampled_from(["S3", "MinIO"]))
def test_the_quick_and_the_general_way_decode_any_key_once(key, name):
    message = UPLOADS[name](key)
    assert one(message).path == key
    assert one(message) == one(json.dumps(message, indent=1).encode())


@pytest.mark.parametrize(
    "message",
    [
        sent.s3(),
        sent.s3(versionId="null"),
        sent.s3(versionId=None),
        sent.minio(size=7),
        sent.ceph(),
        sent.eventbridge(size=7),
        sent.sns(sent.s3()),
        sent.sqs(sent.sns(sent.s3())),
        sent.sqs(sent.eventbridge(size=7)),
        {"Records": [{"EventSource": "aws:sns", "Sns": sent.sns(sent.s3())}]},
        {"Messages": [{"MessageId": "1", "Body": json.dumps(sent.s3())}]},
        sent.cloudevent(sent.s3()),
        sent.cloudevent(None, data_base64=sent.in_base64(sent.s3())),
    ],
)
def test_an_upload_to_s3_is_the_same_in_every_envelope(message):
    assert one(message) == IN_S3


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("ObjectCreated:CompleteMultipartUpload", "v1", ("created", "v1")),
        ("ObjectCreated:Copy", "", ("created", "e7a9")),
        ("ObjectRemoved:Delete", None, ("removed", None)),
        ("ObjectRemoved:Delete", "null", ("removed", None)),
        ("ObjectRemoved:Delete", "v1", ("version_removed", "v1")),
        ("ObjectRemoved:DeleteMarkerCreated", "v2", ("removed", "v2")),
        ("LifecycleExpiration:Delete", None, ("removed", None)),
        ("LifecycleExpiration:Delete", "v1", ("version_removed", "v1")),
        ("LifecycleExpiration:DeleteMarkerCreated", "v2", ("removed", "v2")),
        ("s3:ObjectRemoved:DeleteAllVersions", "v2", ("removed", "v2")),
        ("ObjectLifecycle:Expiration:Current", "v1", ("removed", "v1")),
        ("ObjectLifecycle:Expiration:Noncurrent", "v1", ("version_removed", "v1")),
        ("ObjectRestore:Delete", None, "other_event"),
        ("LifecycleTransition", None, "other_event"),
        ("ObjectTagging:Put", None, "other_event"),
        ("s3:ObjectCreated:PutTagging", None, "other_event"),
        ("s3:ObjectCreated:PutRetention", None, "other_event"),
        ("s3:ObjectRemoved:NoOP", None, "other_event"),
    ],
)
def test_s3_event_names(name, version, expected):
    assert outcome(one(sent.s3(name=name, versionId=version))) == expected


def test_user_metadata_become_tags_and_an_empty_object_has_the_size_0():
    arrival = one(sent.minio(userMetadata={"X-Amz-Meta-Project": "P1", "content-type": "a/b"}))
    assert (arrival.size, arrival.tags) == (0, {"Project": "P1"})
    listed = [{"key": "x-amz-meta-project", "val": "P1"}, {"key": "x-amz-date", "val": "1"}]
    assert one(sent.ceph(metadata=listed)).tags == {"project": "P1"}


def test_the_start_of_a_multipart_upload_to_ceph_is_no_file():
    assert one(sent.ceph(name="ObjectCreated:Post", size=0, eTag="")) == Skip("unfinished")
    assert one(sent.ceph(name="ObjectCreated:Post")) == IN_S3


@pytest.mark.parametrize(
    "message",
    [
        sent.sqs({"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": "lab"}),
        {"Type": "SubscriptionConfirmation", "Message": "You have chosen to subscribe."},
        [sent.event_grid_validation("c0de")],
    ],
)
def test_handshakes_are_skips(message):
    assert one(message) == Skip("handshake")


def test_one_bad_record_costs_only_itself():
    records = [sent.s3_record("%ff.pdf"), {"eventName": "x", "s3": {}}, *sent.s3()["Records"]]
    escape, missing, good = decode({"Records": records})
    assert escape.message.startswith('S3: s3.object.key is "%ff.pdf". Send percent escapes')
    assert missing.message.startswith("S3: s3.bucket is missing")
    assert good == IN_S3
    broken, good = decode({"Records": [{"body": "{"}, *sent.sqs(sent.s3())["Records"]]})
    assert (broken.message[:4], good) == ("SQS:", IN_S3)


@pytest.mark.parametrize(
    ("key", "setting", "path"),
    [
        ("a+b%2B.pdf", "encoded", "a b+.pdf"),
        ("C++ notes.pdf", "encoded", "C++ notes.pdf"),
        ("ü+%25.pdf", "encoded", "ü+%25.pdf"),
        ("a+b%2B.pdf", "plain", "a+b%2B.pdf"),
    ],
)
def test_eventbridge_keys(key, setting, path):
    assert one(sent.eventbridge(key), eventbridge_keys=setting).path == path


@pytest.mark.parametrize(
    ("happened", "deletion", "version", "expected"),
    [
        ("Object Deleted", "Permanently Deleted", None, ("removed", "e7a9")),
        ("Object Deleted", "Permanently Deleted", "v1", ("version_removed", "v1")),
        ("Object Deleted", "Delete Marker Created", "v2", ("removed", "v2")),
        ("Object Restore Completed", None, "v1", "other_event"),
    ],
)
def test_eventbridge_kinds(happened, deletion, version, expected):
    message = sent.eventbridge("a", happened, deletion, **{"version-id": version})
    assert outcome(one(message)) == expected


def test_cloud_storage_says_outside_the_payload_what_happened():
    file, finalized = sent.gcs_object(), "google.cloud.storage.object.v1.finalized"
    attributes = {"eventType": "OBJECT_FINALIZE", "eventTime": TIME}
    context = {"eventType": "google.storage.object.finalize", "timestamp": TIME}
    assert one(file, attributes) == IN_GCS
    assert one(file, {"ce_type": finalized, "ce_time": TIME}) == IN_GCS
    assert one(sent.cloudevent(file, finalized)) == IN_GCS
    assert one(sent.pubsub(file, **attributes)) == IN_GCS
    assert one({"context": context, "data": file}) == one(context | {"data": file}) == IN_GCS
    assert "eventType" in refusal(file)


def test_cloud_storage_with_no_payload():
    attributes = {"bucketId": "lab", "objectId": "a", "objectGeneration": "9", "eventTime": TIME}
    assert one(sent.pubsub(None, eventType="OBJECT_DELETE", **attributes)) == Arrival(
        "a", "version_removed", "gs://lab", None, WHEN, WHEN, "9"
    )


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"eventType": "OBJECT_DELETE"}, ("version_removed", "1700")),
        ({"eventType": "OBJECT_ARCHIVE"}, ("removed", "1700")),
        ({"eventType": "OBJECT_DELETE", "overwrittenByGeneration": "1800"}, "overwritten"),
        ({"eventType": "OBJECT_ARCHIVE", "overwrittenByGeneration": "1800"}, "overwritten"),
        ({"eventType": "OBJECT_FINALIZE", "overwroteGeneration": "1600"}, ("created", "1700")),
        ({"eventType": "OBJECT_METADATA_UPDATE"}, "other_event"),
    ],
)
def test_cloud_storage_kinds(headers, expected):
    assert outcome(one(sent.gcs_object(), headers)) == expected


def test_azure_in_both_schemas_and_both_modes():
    grid = sent.event_grid()
    cloud = sent.as_cloudevent(grid)
    capital = {key.replace("specv", "specV"): value for key, value in cloud.items()}
    assert decode([grid, cloud, capital]) == [IN_AZURE] * 3
    headers = {f"ce_{key}": value for key, value in cloud.items() if key != "data"}
    assert one(grid["data"], headers) == IN_AZURE


@pytest.mark.parametrize(
    ("happened", "api", "expected"),
    [
        ("BlobCreated", "FlushWithClose", ("created", "0x8D")),
        ("BlobCreated", "CreateFile", "unfinished"),
        ("BlobCreated", "SftpCreate", "unfinished"),
        ("BlobDeleted", "DeleteBlob", ("removed", "0x8D")),
        ("BlobTierChanged", "SetBlobTier", "other_event"),
        ("DirectoryCreated", "CreateDirectory", "folder"),
    ],
)
def test_azure_kinds(happened, api, expected):
    assert outcome(one(sent.event_grid("a", happened, api=api))) == expected


def test_an_azure_rename_is_read_from_its_urls():
    host = "https://acct.dfs.core.windows.net"
    urls = {"sourceUrl": f"{host}/inbox/a%20b+c", "destinationUrl": f"{host}/lab/qc/%C3%BC"}
    assert [
        (a.kind, a.source, a.path) for a in decode(sent.event_grid("x", "BlobRenamed", **urls))
    ] == [
        ("removed", "azure://acct/inbox", "a b+c"),
        ("created", "azure://acct/lab", "qc/ü"),
    ]


@pytest.mark.parametrize("happened", ["DirectoryRenamed", "DirectoryDeleted"])
def test_a_change_to_an_azure_directory_is_not_passed_over(happened):
    assert "its files get no events" in refusal(sent.event_grid("qc", happened))


def test_a_cloudevent_lends_its_time_to_an_arrival_with_none():
    assert one(sent.cloudevent({"path": "a"})) == Arrival("a", time=WHEN)
    assert one({"path": "a"}, {"ce_time": TIME}) == Arrival("a", time=WHEN)
    assert one(sent.cloudevent({"path": "a", "time": 0})).time.year == 1970


@pytest.mark.parametrize("message", [{"path": "a"}, [{"path": "a"}]])
def test_a_senders_own_headers_change_nothing(message):
    assert one(message, {"eventType": "OBJECT_DELETE", "eventTime": "noon"}) == Arrival("a")


def test_tusd():
    assert one(sent.tusd()) == Arrival("a.pdf", source="tus://u1", size=7)
    assert one(sent.tusd(hook="pre-create", ID="")) == Skip("other_event")
    assert one(sent.tusd(IsPartial=True, MetaData={})) == Skip("unfinished")
    assert "Upload-Metadata" in refusal(sent.tusd(MetaData=None))


def test_sftpgo():
    source = "sftpgo://op12"
    empty = Arrival("/qc/a.pdf", "created", source, 0, WHEN, WHEN)
    removal = Arrival("/qc/a.pdf", "removed", source, time=WHEN)
    new = Arrival("/b", "created", source, None, WHEN, WHEN)
    assert one(sent.sftpgo()) == one(sent.sftpgo(timestamp=TIME)) == empty
    assert one(sent.sftpgo(action="delete")) == removal
    assert decode(sent.sftpgo(action="rename", virtual_target_path="/b")) == [removal, new]
    assert one(sent.sftpgo(action="copy", virtual_target_path="/b")) == replace(new, size=0)
    assert one(sent.sftpgo(status=2)) == Skip("unfinished")
    assert one(sent.sftpgo(action="mkdir")) == one(sent.sftpgo(action="rmdir")) == Skip("folder")
    assert one(sent.sftpgo(action="first-upload")) == Skip("other_event")


@pytest.mark.parametrize("extra", [sent.s3(), {"body": "{}"}, {"virtual_path": "/b"}])
def test_an_arrival_stays_native_whatever_other_keys_it_has(extra):
    assert one(extra | {"path": "a"}) == Arrival("a")
