"""A Ray cluster, through prefect-ray: shards and methods' steps as Prefect tasks on its workers."""

import contextvars
import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from prefect import Flow, State, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.states import Completed

from nodelore.configs.job import ClusterSettings
from nodelore.errors import InputError, NodeloreError, StageError
from nodelore.graph.parallel import in_order
from nodelore.pipelines.assignment import FLOW
from nodelore.pipelines.environment import tuned
from nodelore.storage.store import Store
from nodelore.tasks.walk.performing import Order, Outcome, perform

LOOPBACK = ("127.0.0.1", "localhost", "::1")
POLL_SECONDS = 0.2


class Cluster:
    def __init__(self, runner: Any, settings: ClusterSettings, slots: int) -> None:
        self.runner, self.settings, self.slots, self.finished = runner, settings, slots, 0
        self.flow = contextvars.copy_context()  # a shard's task belongs to the flow, not to its stage's task
        # Prefect sends the flow along with each task. Ours holds open connections, and a task needs only its name.
        context = self.flow[FlowRunContext.__var__]
        named = context.model_copy(update={"flow": Flow(_call, name=FLOW, validate_parameters=False)})
        self.flow.run(FlowRunContext.__var__.set, named)

    def spread(self, name: str, function: Callable[[Any], Any], shards: Iterable[Any]) -> Iterator[Any]:
        """Like `map`. If a worker dies, Ray gives its shard to another."""

        def start(shard: Any) -> Any:
            return self._submit(f"{name} shard", _Opaque(function, shard))

        return in_order(start, self._result, shards, 4 * self.slots)

    def start(self, order: Order, store: Store, upstream: list[Any]) -> Any:
        """Send a whole stage to a worker, which reads and writes the store itself."""
        return self._submit(order.stage.name, _Opaque(_perform, order, store.url), upstream)

    def is_done(self, future: Any, wait: bool = False) -> bool:
        import ray

        return bool(ray.wait([future.wrapped_future], timeout=POLL_SECONDS if wait else 0)[0])

    def outcome(self, future: Any) -> Outcome:
        try:
            return self._result(future)
        except NodeloreError as error:
            return Outcome("failed", error=error)

    def state(self, future: Any) -> State:
        """What later tasks wait for, so that the UI draws their edges."""
        return Completed(data=True, state_details={"task_run_id": future.task_run_id})

    def _submit(self, name: str, call: "_Opaque", upstream: Any = None) -> Any:
        from prefect_ray.context import remote_options

        def submit() -> Any:
            # Without max_calls, Ray would end a GPU worker after each task, and the next would load the model again.
            with remote_options(num_cpus=self.settings.cpus, num_gpus=self.settings.gpus, max_calls=0):
                remote = task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)(_call)
                return self.runner.submit(remote, {"call": call}, wait_for=upstream)

        return self.flow.run(submit)

    def _result(self, future: Any) -> Any:
        from ray.exceptions import RayError

        while not self.is_done(future, wait=True):  # a blocking wait would not hear Ctrl-C
            pass
        try:
            result = future.result(raise_on_failure=False)
        except RayError as error:
            raise StageError(f"The cluster lost a task: {str(error).strip().splitlines()[-1]}") from error
        self.finished += 1
        if isinstance(result, BaseException):
            raise result
        return result


@contextmanager
def connected(settings: ClusterSettings) -> Iterator[Cluster]:
    """Inside a flow. The connection lasts as long as the process, so that workers can still report their tasks."""
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
    try:
        import ray
        from prefect_ray import RayTaskRunner
    except ImportError:
        raise InputError('--ray needs the `ray` extra: pip install ".[ray]" in a clone of nodelore.') from None
    address = str(settings.ray)
    try:
        if address != "auto":  # Ray itself would try for minutes
            parts = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((parts.hostname, parts.port or 0), timeout=10).close()
        # Libraries size their thread pools as they load, and results depend on those sizes.
        workers = {"env_vars": tuned({}, settings.cpus)}
        ray.init(address, namespace="prefect", runtime_env=workers, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(f"No Ray cluster answers at {address} ({error}). Check --ray, and the token.") from error
    slots = _slots([node for node in ray.nodes() if node["Alive"]], settings)
    with RayTaskRunner(address) as runner:
        yield Cluster(runner, settings, slots)


def _slots(nodes: list[dict[str, Any]], settings: ClusterSettings) -> int:
    """The tasks that can run at once. Ray would keep one that fits nowhere waiting for ever."""
    needs = {name: amount for name, amount in (("CPU", settings.cpus), ("GPU", settings.gpus)) if amount}
    slots = sum(int(min(node["Resources"].get(name, 0) / amount for name, amount in needs.items())) for node in nodes)
    if not slots:
        wanted = " and ".join(f"{amount:g} {name}" for name, amount in needs.items())
        raise InputError(
            f"Each task needs {wanted}, and no node of the cluster has that. Change cluster.cpus or cluster.gpus."
        )
    several = len({node["NodeManagerHostname"] for node in nodes} | {socket.gethostname()}) > 1
    if several and urlsplit(os.environ.get("PREFECT_API_URL", "")).hostname in LOOPBACK:
        raise InputError("The cluster's other machines need a Prefect server that they reach. Set PREFECT_API_URL.")
    return slots


class _Opaque:
    """A call, in which Prefect does not look for futures: it would visit every text and copy every dataclass."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments


def _call(call: _Opaque) -> Any:
    return call.function(*call.arguments)


def _perform(order: Order, url: str) -> Outcome:
    outcome = perform(order, Store(url))
    if outcome.error:
        raise outcome.error
    return outcome
