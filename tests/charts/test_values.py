"""What Helm renders from the values."""

import json
import re
from base64 import b64decode
from importlib.metadata import version

import pytest
import yaml

from r4_common.settings import Channel, Settings
from r4_workflows.flows import FLOWS, STEPS
from support import helm
from support.helm import CHART, EVERY_OPTION, OLARES, CommandError, of_kind, pods, render, variables

each_setup = pytest.mark.parametrize("values", [{}, EVERY_OPTION, OLARES], ids=["default", "every option", "olares"])
PROVIDER = {
    "provider": "example",
    "feedName": "news",
    "feedProvider": {"url": "https://example.org/feeds?feed_name=news"},
    "entryProvider": {"url": "https://example.org/entries?feed_name=news&model_name=bert_v2", "syncDate": 3},
}
PROXY = {
    "publicUrl": "https://r4.example.org",
    "proxy": {"header": "Remote-User", "trusted": ["10.0.0.0/8", "fd00::/8"]},
}


def settings_of(pod):
    plain = {name: value for name, value in variables(pod).items() if isinstance(value, str) and name != "R4_SHARD"}
    return Settings.from_environment({name: value.replace("$$", "$") for name, value in plain.items()})


def volumes(pod):
    return {volume.pop("name"): volume for volume in map(dict, pod["spec"]["volumes"])}


def selected(selector, manifests):
    return {name for name, pod in pods(manifests).items() if selector.items() <= pod["metadata"]["labels"].items()}


def admitted(manifests, pod):
    """The pods of `manifests` that may connect to one of them; None for anybody."""
    names = set()
    for policy in of_kind(manifests, "NetworkPolicy").values():
        if pod in selected(policy["spec"]["podSelector"]["matchLabels"], manifests):
            for rule in policy["spec"].get("ingress", []):
                if "from" not in rule:
                    return None
                peers = (peer["podSelector"]["matchLabels"] for peer in rule["from"] if "podSelector" in peer)
                names.update(*(selected(peer, manifests) for peer in peers))
    return names


@each_setup
def test_argo_and_helm_find_no_fault(values, tmp_path):
    assert "no linting errors" in helm.argo_lint(helm.template(values | {"argoVersion": 4}), tmp_path)
    helm.call("helm", "lint", "--strict", CHART, "--values", "-", stdin=json.dumps(values))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("concurrencyPolicy:", "concurencyPolicy:"), ("recall.Failed", "recal.Failed"), ("parameters.shard}}", "x}}")],
)
def test_argo_does_read_the_charts_workflows(right, wrong, tmp_path):
    with pytest.raises(CommandError, match="r4-recall"):
        helm.argo_lint(helm.template().replace(right, wrong), tmp_path)


def test_the_defaults_make_a_whole_system():
    manifests = render()
    assert of_kind(manifests, "CronWorkflow").keys() == {f"r4-{flow.name}" for flow in FLOWS}
    assert of_kind(manifests, "Deployment").keys() == {"r4-server", "r4-mongodb"}
    assert not of_kind(manifests, "Ingress")
    for name in ("r4-server", "r4-mongodb"):
        assert pods(manifests)[name]["spec"]["containers"][0].keys() >= {"readinessProbe", "livenessProbe", "resources"}


@each_setup
def test_whatever_is_referred_to_exists(values):
    manifests = render(values)
    for pod in pods(manifests).values():
        for source in (value["secretKeyRef"] for value in variables(pod).values() if isinstance(value, dict)):
            assert source["key"] in manifests["Secret", source["name"]]["data"]
        for claim in filter(None, (volume.get("persistentVolumeClaim") for volume in volumes(pod).values())):
            assert ("PersistentVolumeClaim", claim["claimName"]) in manifests
    for name, service in of_kind(manifests, "Service").items():
        assert selected(service["spec"]["selector"], manifests) == {name}
        (port,) = service["spec"]["ports"]
        listening = pods(manifests)[name]["spec"]["containers"][0]["ports"]
        assert {"name": port["targetPort"], "containerPort": port["port"]} in listening


def test_argos_variables_survive_helm():
    text = helm.template({"shards": 3})
    assert set(re.findall(r"\{\{(.*?)\}\}", text)) == {"item", "inputs.parameters.shard", "workflow.duration"}
    assert variables(pods(render({"shards": 3}))["r4-recall-prerank"])["R4_SHARD"] == "{{inputs.parameters.shard}}/3"
    tagged = pods(render({"env": {"TAG": "{{workflow.name}}"}}))["r4-sync-sync"]
    assert variables(tagged)["TAG"] == "{{workflow.name}}"


def test_flows_are_switched_off_paused_and_rescheduled():
    flows = {"sync": {"enabled": False}, "crawler": {"enabled": False}, "train": {"suspend": True}}
    values = {"flows": flows | {"rank": {"schedule": "*/2 * * * *"}}, "timezone": "Asia/Tokyo"}
    crons = {name: cron["spec"] for name, cron in of_kind(render(values), "CronWorkflow").items()}
    assert not crons.keys() & {"r4-sync", "r4-crawler"}
    assert [name for name, spec in crons.items() if spec["suspend"]] == ["r4-train"]
    assert (crons["r4-rank"]["schedules"], crons["r4-rank"]["timezone"]) == (["*/2 * * * *"], "Asia/Tokyo")


def test_one_steps_image_and_resources_are_changed_alone():
    values = {
        "image": {"prefix": "example.org/r4/", "tag": 20260302, "overrides": {"rank": "example.org/rank:test"}},
        "resources": {"rank": {"limits": {"memory": "9Gi"}}},
    }
    rank, train = (pods(render(values))[f"r4-train-{step}"]["spec"]["containers"][0] for step in ("rank", "train"))
    assert (rank["image"], train["image"]) == ("example.org/rank:test", "example.org/r4/train:20260302")
    assert rank["resources"]["limits"] == {"cpu": "2", "memory": "9Gi"}
    assert rank["resources"]["requests"]["memory"] == f"{STEPS['rank'].memory_mib}Mi"
    assert train["resources"]["limits"]["memory"] != "9Gi"


def test_values_reach_the_settings_as_they_were_typed():
    feeds = ["https://example.org/a?b=1&c=<2>,3#x", "https://example.org/$(HOME)/$$"]
    env = {"SUPPORT_TIMELINESS": 2592000, "R4_RETENTION_DAYS": 0, "R4_PLAIN_ENCODER": False, "NOTE": "a: 'b'\n\"中\""}
    found = pods(render({"feeds": feeds, "syncProvider": [PROVIDER], "languages": ["no", "en"], "env": env}))
    assert settings_of(found["r4-server"]).environment["R4_FEEDS"].split() == feeds
    assert "$$(HOME)" in variables(found["r4-server"])["R4_FEEDS"]
    for name in ("r4-server", "r4-sync-sync", "r4-rank-rank"):
        settings = settings_of(found[name])
        (provider,) = settings.providers
        assert (provider.entry_url, provider.sync_days) == (PROVIDER["entryProvider"]["url"], 3)
        assert (settings.encoder, settings.languages) == ("bert_v2", ("no", "en"))
        assert (settings.max_age_seconds, settings.retention_days) == (2592000, 0)
        assert not settings.flag("R4_PLAIN_ENCODER", default=True)
        assert settings.environment["NOTE"] == env["NOTE"]


def test_a_volume_is_an_existing_claim_a_folder_or_a_new_claim():
    given = {
        "juicefs": {"existingClaim": "mine"},
        "nfs": {"hostPath": "/srv/my nfs"},
        "mongodb": {"storageClass": "fast", "size": "3Gi"},
    }
    manifests = render({"volumes": given})
    ((name, claim),) = of_kind(manifests, "PersistentVolumeClaim").items()
    assert (name, claim["spec"]["storageClassName"]) == ("r4-mongodb", "fast")
    assert claim["spec"]["resources"]["requests"] == {"storage": "3Gi"}
    for name in ("r4-server", "r4-recall-recall"):
        mounted = volumes(pods(manifests)[name])
        assert mounted["juicefs"] == {"persistentVolumeClaim": {"claimName": "mine"}}
        assert mounted["nfs"]["hostPath"]["path"] == "/srv/my nfs"


def test_pods_share_a_node_unless_their_volumes_reach_several():
    for name in ("r4-server", "r4-recall-recall"):
        assert "podAffinity" in pods(render())[name]["spec"]["affinity"]
        assert not pods(render(EVERY_OPTION))[name]["spec"]["affinity"]


@each_setup
def test_no_pod_opens_sqlite(values):
    for name, pod in pods(render(values)).items():
        if "nfs" in volumes(pod):
            assert ("R4_MONGODB_URI" if name == "r4-server" else "KNOWLEDGE_BASE_API_URL") in variables(pod)
            assert settings_of(pod).home.is_relative_to("/tmp")


def test_secrets_of_ones_own_replace_the_bundled_ones():
    manifests = render({"mongodb": {"existingSecret": "atlas"}, "auth": {"existingSecret": "key"}})
    assert not [name for _, name in manifests if "mongodb" in name] and not of_kind(manifests, "Secret")
    server = variables(pods(manifests)["r4-server"])
    assert server["R4_MONGODB_URI"] == {"secretKeyRef": {"name": "atlas", "key": "uri"}}
    assert server["R4_TOKEN"] == {"secretKeyRef": {"name": "key", "key": "token"}}


def test_secrets_stand_only_in_secrets_and_a_new_token_restarts_the_server():
    manifests = render({"auth": {"token": "my-own-token"}, "mongodb": {"password": "my-own@pass/word"}})
    assert b64decode(manifests["Secret", "r4-token"]["data"]["token"]) == b"my-own-token"
    assert b"//r4:my-own%40pass%2Fword@" in b64decode(manifests["Secret", "r4-mongodb"]["data"]["uri"])
    assert "my-own" not in repr(manifests)
    assert pods(manifests)["r4-server"]["metadata"] != pods(render())["r4-server"]["metadata"]
    assert "R4_OPEN_ACCESS" not in variables(pods(manifests)["r4-server"])
    assert settings_of(pods(render({"auth": {"openAccess": True}}))["r4-server"]).flag("R4_OPEN_ACCESS")


def test_sign_in_quotas_and_the_secret_key_reach_the_server_alone():
    oidc = {"issuer": "https://id.example.org/", "clientId": "1234567890123", "existingSecret": "client"}
    values = {"auth": {"oidc": oidc, "signUp": True}, "quota": {"feeds": 0, "imports": 2_000_000}}
    manifests = render(values | {"ingress": EVERY_OPTION["ingress"], "secretKey": {"value": "k" * 32}})
    server, step = (pods(manifests)[name] for name in ("r4-server", "r4-sync-sync"))
    settings = settings_of(server)
    assert (settings.issuer, settings.oidc_client_id) == ("https://id.example.org", "1234567890123")
    assert (settings.sign_up, settings.feed_quota, settings.import_quota) == (True, 0, 2_000_000)
    assert variables(server)["R4_OIDC_CLIENT_SECRET"] == {"secretKeyRef": {"name": "client", "key": "client-secret"}}
    assert variables(server)["R4_SECRET_KEY"] == {"secretKeyRef": {"name": "r4-key", "key": "key"}}
    assert b64decode(manifests["Secret", "r4-key"]["data"]["key"]) == b"k" * 32
    assert not {"R4_SECRET_KEY", "R4_OIDC_CLIENT_SECRET"} & variables(step).keys()

    server = pods(render({"auth": PROXY | {"proxy": PROXY["proxy"] | {"existingSecret": "shared"}}}))["r4-server"]
    assert [str(network) for network in settings_of(server).trusted_proxies] == PROXY["proxy"]["trusted"]
    assert variables(server)["R4_PROXY_SECRET"] == {"secretKeyRef": {"name": "shared", "key": "secret"}}


def test_values_kept_from_an_earlier_release_render_as_the_defaults_do():
    absent = {"quota": None, "secretKey": None, "auth": dict.fromkeys(("publicUrl", "oidc", "proxy", "signUp"))}
    assert pods(render(absent))["r4-server"] == pods(render())["r4-server"]


def test_the_network_admits_only_what_is_needed():
    manifests = render()
    everyone = set(pods(manifests))
    assert (
        selected(manifests["NetworkPolicy", "r4-closed"]["spec"]["podSelector"]["matchLabels"], manifests) == everyone
    )
    assert admitted(manifests, "r4-mongodb") == {"r4-server"}
    assert admitted(manifests, "r4-server") == everyone
    assert admitted(manifests, "r4-sync-sync") == set()


def test_links_in_the_outgoing_feed_use_the_ingress():
    assert variables(pods(render(EVERY_OPTION))["r4-server"])["R4_PUBLIC_URL"] == "https://r4.example.org"


def test_an_ingress_opens_the_server_unless_its_peers_are_named():
    assert admitted(render(EVERY_OPTION), "r4-server") is None
    assert admitted(render(EVERY_OPTION), "r4-mongodb") == {"r4-server"}
    peer = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ingress"}}}
    manifests = render(EVERY_OPTION | {"networkPolicy": {"allowFrom": [peer]}})
    assert admitted(manifests, "r4-server") == set(pods(manifests))
    assert peer in manifests["NetworkPolicy", "r4-server"]["spec"]["ingress"][0]["from"]


@pytest.mark.parametrize("releases", [("r4", "r4-rank"), ("n" * 52 + "a", "n" * 52 + "b"), ("4.you", "4-you")])
def test_two_releases_share_no_name_mutex_or_pod(releases):
    one, other = (render(EVERY_OPTION, release) for release in releases)
    assert not one.keys() & other.keys()
    assert all(re.fullmatch(r"[a-z][a-z0-9-]{0,51}", name) for _, name in one)

    def mutexes(manifests):
        workflows = (cron["spec"]["workflowSpec"] for cron in of_kind(manifests, "CronWorkflow").values())
        return {mutex["name"] for workflow in workflows for mutex in workflow["synchronization"]["mutexes"]}

    assert not mutexes(one) & mutexes(other)
    selectors = [service["spec"]["selector"] for service in of_kind(one, "Service").values()]
    selectors += [policy["spec"]["podSelector"]["matchLabels"] for policy in of_kind(one, "NetworkPolicy").values()]
    assert not any(selected(selector, other) for selector in selectors)


def test_on_olares_the_platforms_server_folders_and_user_are_used():
    manifests = render(OLARES, "r4world")
    assert of_kind(manifests, "CronWorkflow").keys() == {
        f"r4world-{n}" for n in ("embedding", "recall", "rank", "train")
    }
    assert not {kind for kind, _ in manifests} & {"Deployment", "Service", "PersistentVolumeClaim"}
    pod = pods(manifests)["r4world-recall-recall"]
    settings = settings_of(pod)
    assert (settings.knowledge_url, settings.default_reader, settings.source) == (OLARES["apiUrl"], "ada", "r4world")
    assert set(settings.channels) >= {Channel("bytetrade", "worldnews"), Channel("bytetrade", "tech")}
    assert settings.model_name == "bert_v2"
    folders = {name: volume["hostPath"]["path"] for name, volume in volumes(pod).items() if name != "tmp"}
    data = "/olares/ada/Data/rss/data"
    assert folders == {"juicefs": data, "nfs": data, "cache": "/olares/cache/ada"}


def test_streaming_is_deployed_on_request_with_a_refeeder_only_for_further_iterations():
    once = render({"stream": {"enabled": True, "brokers": "kafka:9092"}}, "shop")
    assert {name for name in pods(once) if "R4_KAFKA_BROKERS" in variables(pods(once)[name])} == {
        *("shop-learner", "shop-predictor")
    }
    assert variables(pods(once)["shop-learner"])["R4_STREAM_GROUP"] == "shop"
    assert variables(pods(render(EVERY_OPTION))["r4-refeeder"])["R4_STREAM_ITERATIONS"] == "2"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"shards": 0}, "shards"),
        ({"feeds": ["example.org/feed"]}, "feeds"),
        ({"flows": {"prerank": {"enabled": False}}}, "prerank"),
        ({"flows": {"rank": {"schedule": "hourly"}}}, "schedule"),
        ({"flows": {"rank": {"suspended": True}}}, "suspended"),
        ({"mongodb": {"existingsecret": "mine"}}, "existingsecret"),
        ({"env": {"R4_TOKEN": "secret"}}, "R4_TOKEN"),
        ({"apiUrl": "http://knowledge:3010/knowledge"}, "apiUrl"),
        ({"syncProvider": [{"provider": "example"}]}, "feedName"),
        ({"volumes": {"nfs": {"hostPath": "data"}}}, "hostPath"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"stream": {"enabled": True}}, "stream.brokers"),
        ({"auth": {"oidc": {"issuer": "https://id.example.org", "clientId": "r4"}}}, "auth.publicUrl"),
        ({"auth": PROXY}, "Any pod could name a reader"),
        ({"auth": PROXY | {"openAccess": True}}, "past signing in"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, named):
    with pytest.raises(CommandError, match=named):
        render(values)


def test_the_schema_and_the_values_know_every_flow_step_and_image():
    schema = json.loads((CHART / "values.schema.json").read_text())["properties"]
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert schema.keys() == values.keys()
    assert schema["flows"]["propertyNames"]["enum"] == list(values["flows"]) == [flow.name for flow in FLOWS]
    assert set(schema["resources"]["propertyNames"]["enum"]) == set(STEPS)
    images = {step.image for step in STEPS.values()} | {"server", "stream"}
    assert set(schema["image"]["properties"]["overrides"]["propertyNames"]["enum"]) == images


def test_the_chart_and_the_olares_manifest_carry_the_projects_version():
    chart, olares = (yaml.safe_load((CHART / name).read_text()) for name in ("Chart.yaml", "OlaresManifest.yaml"))
    assert chart["appVersion"] == olares["spec"]["versionName"] == version("r4-recommender")
    assert (chart["name"], chart["version"]) == (olares["metadata"]["name"], olares["metadata"]["version"])
