"""Groups as Ray tasks. Ray places them, and runs them again if their worker or its node dies."""

import secrets
from collections.abc import Callable, Generator, Mapping, Sequence
from itertools import islice
from typing import Any

from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.progress import listener
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.pipeline import Pipeline
from imbfw.core.evaluation.unit import Outcome
from imbfw.core.running.connection import connected, ray
from imbfw.core.running.division import divided
from imbfw.core.running.group import Group
from imbfw.core.running.local_ray import local_ray
from imbfw.core.running.worker import Needs, packed

RETRIES = 3


def check_cluster_device(device: str) -> None:
    if device not in ("cpu", "cuda", "cuda:0"):
        raise ImbfwError(
            f'On a cluster the device must be "cpu" or "cuda", got "{device}". Ray gives each task one GPU; '
            "to choose which, set CUDA_VISIBLE_DEVICES where Ray is started."
        )


def on_cluster(
    groups: Sequence[Group], data: Mapping[str, Data], pipeline: Pipeline, address: str, jobs: int
) -> Generator[Outcome, None, None]:
    """`jobs` above 1 limits the groups that run at once."""
    device = groups[0].splits.device
    needs = Needs.of(pipeline, device)
    with local_ray(device) if address == "local" else connected(address):
        resource = "CPU" if device == "cpu" else "GPU"
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get(resource)]
        if not nodes:
            listener().note(f"The cluster has no {resource} yet; waiting for a worker.")
        # CUDA keeps the GPU that a process first saw, and its memory, so a worker serves one GPU task. 0 is no limit.
        task = ray.remote(max_retries=RETRIES, max_calls=int(device != "cpu"))(_standalone_task())
        _check_nodes(task, nodes, needs)
        slots = max(1, sum(int(node["Resources"][resource]) for node in nodes))
        groups = divided(groups, min(slots, jobs) if jobs > 1 else slots)
        at_once = min(jobs, len(groups)) if jobs > 1 else len(groups)
        if device == "cpu":  # CPUs that no group would get become the threads of those there are
            smallest = min((int(node["Resources"]["CPU"]) for node in nodes), default=1)
            task = task.options(num_cpus=max(1, min(smallest, slots // at_once)))
        else:
            task = task.options(num_gpus=1)
        # In a list, so that Ray hands the task the reference, and a worker fetches the data only once.
        stored = {name: [ray.put(data[name])] for name in {group.splits.dataset for group in groups}}
        run = secrets.token_hex(8)
        started = ((task.remote(vars(needs), run, packed(one), stored[one.splits.dataset]), one) for one in groups)
        running = dict(islice(started, at_once))
        try:
            while running:
                [ended], _ = ray.wait(list(running))
                group = running.pop(ended)
                running.update(islice(started, 1))
                yield from _outcomes(ended, group)
        finally:
            for reference in running:
                ray.cancel(reference)


def _standalone_task() -> Callable[..., Any]:
    """An inner function travels with its code, so it runs on a worker that has no imbfw, or another, and can say so."""

    def imbfw_group(needs: dict[str, Any], run: str = "", group: bytes = b"", stored: Any = None) -> Any:
        """The group's answer; or else what is wrong with the worker, which is "" if nothing is."""
        from importlib.metadata import version

        import ray

        try:
            if (found := version("imbfw")) != (wanted := needs["versions"]["imbfw"]):
                return f"has imbfw {found}, and the run uses {wanted}"
            from imbfw.core.running.worker import Needs, work
        except ImportError as error:
            return f"lacks imbfw or a library that it needs ({error})"
        unmet = Needs(**needs).unmet(with_device=bool(group))
        return unmet if unmet or not group else work(run, group, lambda: ray.get(stored[0]))

    return imbfw_group


def _check_nodes(task: Any, nodes: list[dict[str, Any]], needs: Needs) -> None:
    """Before any work. A node that joins later is checked by its first task."""
    on_node = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
    asked = [task.options(num_cpus=0, scheduling_strategy=on_node(node["NodeID"], soft=False)) for node in nodes]
    faults = []
    for node, answer in zip(nodes, [one.remote(vars(needs)) for one in asked], strict=True):
        try:
            if fault := ray.get(answer):
                faults.append(f"The worker {node['NodeManagerHostname']} ({node['NodeManagerAddress']}) {fault}.")
        except ray.exceptions.RayError:
            continue  # the node has gone, and gets no work
    if faults:
        raise _unfit(list(dict.fromkeys(faults)))


def _outcomes(ended: Any, group: Group) -> list[Outcome]:
    try:
        answer = ray.get(ended)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ImbfwError):
            raise error.cause from None
        return [*group.failed(f"{type(error.cause).__name__} on a worker: {error.cause}")]
    except ray.exceptions.RayError as error:
        return [*group.failed(f"Ray gave it up ({type(error).__name__}): {str(error).partition(chr(10))[0]}")]
    if isinstance(answer, str):
        raise _unfit([f"A worker {answer}."])
    return list(answer.received())


def _unfit(faults: list[str]) -> ImbfwError:
    return ImbfwError("\n".join([*faults, "Install the same packages on every node, and run again."]))
