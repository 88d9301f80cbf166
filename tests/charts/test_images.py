"""The Dockerfile and the Compose file, as far as they can be checked without a container engine."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from r4_workflows.flows import STEPS
from support.helm import EVERY_OPTION, CommandError, call, pods, render
from support.images import libraries, targets
from support.services import REPOSITORY


def compose(folder, env_file, *profile):
    shutil.copy(REPOSITORY / "compose.yaml", folder)
    (folder / ".env").write_text(env_file)
    printed = call("docker-compose", "-f", folder / "compose.yaml", *profile, "config", "--format", "json")
    return json.loads(printed)["services"]


def test_every_image_that_the_chart_names_has_a_target():
    named = {pod["spec"]["containers"][0]["image"] for pod in pods(render(EVERY_OPTION)).values()}
    assert {Path(image).name.partition(":")[0] for image in named} - targets().keys() == {"mongo"}


def test_an_image_run_alone_does_its_step():
    for step in STEPS.values():
        assert json.loads(targets()[step.image].instructions["CMD"]) == list(step.command)


def test_each_image_has_its_own_extra_and_no_root():
    for name, target in targets().items():
        assert (target.extra, target.instructions["USER"]) == (name, "1000:1000")


def test_only_images_that_encode_text_hold_torch_and_it_is_the_cpu_build():
    holding = {name for name, target in targets().items() if "torch" in libraries(target.extra)}
    assert holding == {name for name, target in targets().items() if target.base == "torch"}
    assert holding == {"sync", "embedding", "replay", "all"}


def test_compose_serves_on_loopback_with_the_settings_of_the_env_file(tmp_path):
    ((name, service),) = compose(tmp_path, "R4_TOKEN=secret\nSUPPORT_LANGUAGE=en\n").items()
    assert (name, service["build"]["target"]) == ("r4", "all")
    assert service["environment"].items() >= {("R4_TOKEN", "secret"), ("SUPPORT_LANGUAGE", "en")}
    assert [(port["host_ip"], port["target"]) for port in service["ports"]] == [("127.0.0.1", 3010)]


def test_composes_collab_profile_adds_redis_and_shares_the_data(tmp_path):
    services = compose(tmp_path, "R4_TOKEN=secret\n", "--profile", "collab")
    assert services.keys() == {"r4", "collab", "redis"}
    assert services["collab"]["volumes"] == services["r4"]["volumes"]
    assert services["collab"]["build"]["target"] in targets()
    assert {port["host_ip"] for port in services["redis"]["ports"]} == {"127.0.0.1"}


def test_compose_asks_for_a_token(tmp_path):
    with pytest.raises(CommandError, match="put R4_TOKEN"):
        compose(tmp_path, "")


def test_the_build_context_names_every_package():
    """Left out, a package is silently missing from the wheel."""
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    patterns = (REPOSITORY / ".dockerignore").read_text().splitlines()
    assert {f"!{package}" for package in build["targets"]["wheel"]["packages"]} <= set(patterns)
