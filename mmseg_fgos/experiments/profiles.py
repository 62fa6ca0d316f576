"""FLOPs and speed, measured once for each network and machine while no run competes."""

from collections.abc import Callable, Iterable
from pathlib import Path

from mmengine.config import Config

from fgos.errors import FGOSError

from . import identity, provenance
from .plan import RunSpec, load_run_config
from .records import is_outside, read_records, slug, write_record


def stored_networks(results: Path, say: Callable[[str], None]) -> list[tuple[str, Config]]:
    """The name and config of each network among the results, where its config still gives it."""
    networks = []
    trained = [run for run in read_records(results, "run") if not is_outside(run)]
    for key, run in {run["keys"]["network"]: run for run in trained}.items():
        options = {name: x for name, x in run["options"].items() if name.startswith("model")}
        try:
            cfg, _ = load_run_config(RunSpec(run["config"], options=options))
        except FGOSError as error:
            say(f"No speed for {run['name']}: {error}")
            continue
        if identity.network_key(cfg) == key:
            networks.append((run["name"], cfg))
        else:
            say(f"No speed for {run['name']}: its config has changed since the run.")
    return networks


def measure_missing(
    networks: Iterable[tuple[str, Config]], results: Path, say: Callable[[str], None]
) -> None:
    from ..deploy.benchmark import profile_model

    machine = provenance.hardware()
    known = {(each["network"], each["hardware"]) for each in read_records(results, "profile")}
    for name, cfg in networks:
        key = identity.network_key(cfg)
        if (key, machine) in known:
            continue
        known.add((key, machine))
        say(f"Measuring the speed of {name}")
        try:
            profile = profile_model(cfg)
        except Exception as error:  # a user's model can fail in any way, and its scores still count
            say(f"No speed for {name}: {error}")
            continue
        origin = {"name": name, "network": key, "commit": provenance.commit()}
        path = results / "profiles" / f"{slug(name)}-{identity.key_of(key, machine)}.json"
        write_record(path, "profile", origin | profile)
