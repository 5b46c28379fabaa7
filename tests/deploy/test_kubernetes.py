import json

import kubernetes_validate
import pytest

from tagmill.worker.worker import GRACE_SECONDS
from tests.deploy.native import DEPLOY, get, output_of, rewritten, running, yaml
from tests.support.secure_kafka import PASSWORD, USER, secure_kafka
from tests.support.tools import free_port, require

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def built():
    return list(yaml.load_all(output_of(require("kustomize"), "build", DEPLOY / "kubernetes")))


def spec(built, kind):
    return next(item["spec"] for item in built if item["kind"] == kind)


def config_map(built, reference):
    return next(item["data"] for item in built if item["metadata"]["name"] == reference["name"])


def test_the_objects_fit_the_schemas_of_kubernetes(built):
    standard = [item for item in built if not item["apiVersion"].startswith("keda.sh/")]
    assert len(standard) == 5
    for item in standard:
        kubernetes_validate.validate(item, "1.33", strict=True)


def test_keda_scales_this_deployment_on_the_lag_of_its_group(built):
    deployment, scaler = spec(built, "Deployment"), spec(built, "ScaledObject")
    assert "replicas" not in deployment  # or each apply would undo the scaling
    (container,) = deployment["template"]["spec"]["containers"]
    settings = config_map(built, container["envFrom"][0]["configMapRef"])
    trigger = scaler["triggers"][0]["metadata"]
    assert trigger["bootstrapServers"] == settings["TAGMILL_KAFKA_BROKERS"]
    assert trigger["consumerGroup"] == settings["TAGMILL_KAFKA_GROUP"]


def test_the_pod_logs_in_with_its_secret_passes_its_probes_and_stops_in_time(
    built, image, tmp_path
):
    pod = spec(built, "Deployment")["template"]["spec"]
    (container,) = pod["containers"]
    assert str(container["ports"][0]["containerPort"]) == image.settings["EXPOSE"]
    assert str(pod["securityContext"]["runAsUser"]) == image.settings["USER"]
    assert set(container["resources"]["requests"]) == {"cpu", "memory"}
    assert "memory" in container["resources"]["limits"]
    assert pod["terminationGracePeriodSeconds"] > GRACE_SECONDS + 10

    with secure_kafka(tmp_path) as kafka:
        with open(kafka.authority.file) as authority:
            secret = {"username": USER, "password": PASSWORD, "ca.crt": authority.read()}
        keda_keys = {ref["key"] for ref in spec(built, "TriggerAuthentication")["secretTargetRef"]}
        assert keda_keys == set(secret)
        places = mount_volumes(built, pod, secret, tmp_path)
        environment = config_map(built, container["envFrom"][0]["configMapRef"]) | {
            variable["name"]: rewritten(variable["value"], places)
            if "value" in variable
            else secret[variable["valueFrom"]["secretKeyRef"]["key"]]
            for variable in container["env"]
        }
        environment["TAGMILL_KAFKA_BROKERS"] = kafka.cluster.address(listener="SASL")
        kafka.allow([("ALL", "topic", "file-*"), ("READ", "group", "tagmill")])
        kafka.allow([("WRITE", "transactional id", "tagmill*")])

        port = free_port()
        with running(
            image.command(container["args"]),
            tmp_path / "worker.log",
            env=image.environment(port, environment),
            cwd=places[image.settings["WORKDIR"]],
        ) as (until, worker):
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                url = f"http://127.0.0.1:{port}{container[probe]['httpGet']['path']}"
                until(lambda url=url: get(url))
            kafka.produce("file-arrivals", [b'{"path": "lab/a.pdf"}'])
            (record,) = kafka.wait_for("file-metadata", 1)
            assert json.loads(record.value)["tags"] == {"Folder": "lab", "Type": ".pdf"}
            worker.terminate()
            assert worker.wait(pod["terminationGracePeriodSeconds"]) == 0


def mount_volumes(built, pod, secret, folder):
    """Write each volume's files, and return where each mount's path is here."""
    for volume in pod["volumes"]:
        (folder / volume["name"]).mkdir()
        files = secret if "secret" in volume else {}
        if "configMap" in volume:
            files = config_map(built, volume["configMap"])
        for name, text in files.items():
            (folder / volume["name"] / name).write_text(text)
    mounts = pod["containers"][0]["volumeMounts"]
    return {mount["mountPath"]: folder / mount["name"] for mount in mounts}
