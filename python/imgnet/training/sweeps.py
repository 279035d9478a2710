"""Many short runs on one loading of the data, summarised in a table."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from imgnet import _base
from imgnet._native import core
from imgnet.data.images import StrPath
from imgnet.data.sources import Data, open_data
from imgnet.errors import ImgnetError, UsageError
from imgnet.options import DECLARATIONS, READING_OPTIONS, option_layers
from imgnet.own_files import check_replaceable
from imgnet.progress import Relay, Reporter, make_reporter
from imgnet.training import weights
from imgnet.training.sweep_results import Sweep, check_results_replaceable

__all__ = ["Sweep", "sweep"]

JOURNAL = "sweep.json"
# Between the sittings of one sweep.
MAY_CHANGE = [name for name, rule in DECLARATIONS.items() if "of_the_machine" in rule]


def sweep(
    data: Data,
    vary: Mapping[str, Sequence[object]],
    *,
    repeats: int = 1,
    recipe: StrPath | None = None,
    config: StrPath | None = None,
    out: StrPath | None = None,
    verbose: bool = True,
    **options: object,
) -> Sweep:
    """Train every combination of the values in `vary`, each with `repeats` seeds.

    Finished runs are recorded in `out`, so the same call continues an interrupted sweep. No models are kept.
    """
    layers = option_layers(recipe, config, options)
    settings = _combinations(vary)
    merged = [_base.merge_options([*layers, setting]) for setting in settings]
    base = {name: value for layer in layers for name, value in _base.check_options(layer).items()}
    if fixed := {*READING_OPTIONS, "pixel_range"} & vary.keys():
        raise UsageError(f"{min(fixed)} says how the data is read, which a sweep does once: it cannot vary.")
    if repeats < 1:
        raise UsageError(f"repeats must be at least 1, not {repeats}.")
    reporter = make_reporter(verbose)
    source = open_data(data, reporter, merged[0], core.possible_tasks(merged[0]))
    plan = {
        "data": source.fingerprint(),
        "options": {name: base[name] for name in base if name not in MAY_CHANGE},
    }
    folder = Path(out) if out is not None else _default_folder(plan, settings)

    with _journal(folder, plan) as journal:
        decoded: dict[tuple[int, ...], core.Dataset] = {}
        results: list[list[dict[str, Any]]] = [[] for _ in settings]
        jobs = list(itertools.product(range(len(settings)), range(repeats)))
        for number, (index, repeat) in enumerate(jobs, 1):
            chosen = merged[index]
            varied = settings[index] | {"seed": chosen.get("seed", DECLARATIONS["seed"]["default"]) + repeat}
            result = next((run for run in journal.runs if run["options"] == varied), None)
            if result is None:
                reporter.message(f"run {number}/{len(jobs)}: {json.dumps(varied)}")
                shape = source.input_shape(chosen)
                if shape not in decoded:
                    decoded = {shape: source.decode(chosen, reporter)}  # one size at a time, to bound memory
                result = {"options": varied, **_train_once(decoded[shape], chosen | varied, shape, reporter)}
                journal.add(result)
            results[index].append(result)
        summary = Sweep.of(folder, settings, results)
        summary.write()
    return summary


def _combinations(vary: Mapping[str, Sequence[object]]) -> list[dict[str, Any]]:
    for name, values in vary.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or len(values) == 0:
            raise UsageError(f"vary needs a list of values for {name}, not {values!r}.")
    return [
        _base.check_options(dict(zip(vary, values, strict=True)))
        for values in itertools.product(*vary.values())
    ]


def _default_folder(plan: dict[str, Any], settings: list[dict[str, Any]]) -> Path:
    """Named after the sweep itself, so that repeating the command finds it."""
    digest = hashlib.sha256(json.dumps([plan, settings], sort_keys=True).encode()).hexdigest()
    return Path("runs") / f"sweep-{digest[:8]}"


class _BarsOnly(Relay):
    """A sweep's epochs would scroll its runs out of sight."""

    def message(self, text: str) -> None:
        if text.startswith("note:"):
            self._inner.message(text)


def _train_once(
    dataset: core.Dataset, options: dict[str, Any], shape: tuple[int, int, int], reporter: Reporter
) -> dict[str, Any]:
    options = options | {"size": shape[1:]}
    run = core.train(
        dataset,
        options,
        out=None,
        resume=False,
        write_files=False,
        custom=None,
        fetch_weights=partial(weights.fetch, reporter=reporter),
        processes=core.ProcessGroup(),
        reporter=_BarsOnly(reporter),
    )
    return {"scores": run.history[run.metrics["epoch"]] | {"seconds": run.metrics["seconds"]}}


@dataclass
class _Journal:
    path: Path
    plan: dict[str, Any]
    runs: list[dict[str, Any]]

    def add(self, run: dict[str, Any]) -> None:
        self.runs.append(run)
        _base.replace_file(self.path, json.dumps(self.plan | {"runs": self.runs}, indent=1).encode())


@contextmanager
def _journal(folder: Path, plan: dict[str, Any]) -> Iterator[_Journal]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = _base.FolderLock(folder)
    try:
        path = folder / JOURNAL
        check_replaceable(
            path, "a sweep's journal", lambda _: json.loads(path.read_bytes()).keys() == {*plan, "runs"}
        )
        check_results_replaceable(folder, has_journal=path.exists())
        saved = (
            json.loads(path.read_bytes()) if path.exists() and path.stat().st_size else plan | {"runs": []}
        )
        for part in plan:
            if saved.get(part) != plan[part]:
                raise ImgnetError(f"{folder} holds a sweep with other {part}.\nChoose another out folder.")
        yield _Journal(path, plan, saved["runs"])
    except KeyboardInterrupt:
        raise KeyboardInterrupt("interrupted.\nThe same command continues the sweep.") from None
    finally:
        lock.close()
