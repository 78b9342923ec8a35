"""Ranks are threads on the CPU device. A GPU takes one rank, or two processes of torchrun."""

import math
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpukit
from gpukit import Communicator


@pytest.fixture
def worlds(context):
    try:
        shared = Communicator.new_id(context)
    except gpukit.UnavailableError as error:
        pytest.skip(str(error))
    size = 3 if context.device.backend == "cpu" else 1

    def join(rank):
        own = gpukit.Context(context.device, private=size > 1)
        return Communicator(own, shared, rank, size, timeout=30)

    with ThreadPoolExecutor(size) as threads:
        all_ranks = list(threads.map(join, range(size)))
    yield all_ranks
    for world in all_ranks:
        world.close()


@pytest.fixture
def several(context):
    if context.device.backend != "cpu":
        pytest.skip("it needs several ranks in one process")


def on_each(worlds, work):
    with ThreadPoolExecutor(len(worlds)) as threads:
        return list(threads.map(work, worlds))


def test_operations_take_buffers(worlds):
    def work(world):
        context, rank, size = world.context, world.rank, world.size
        ones = context.buffer(np.full((2, 3), rank + 1, "float32"))
        total, everyone = context.empty((2, 3), "float32"), context.empty((size, 2, 3), "float32")
        world.all_reduce(ones, total)
        assert (total.numpy() == size * (size + 1) / 2).all()
        world.all_gather(ones, everyone)
        assert everyone.numpy()[:, 0, 0].tolist() == list(range(1, size + 1))
        world.reduce_scatter(everyone, total, op="average")
        assert (total.numpy() == rank + 1).all()
        with world.group():
            world.send(ones[0], (rank + 1) % size)
            world.receive(total[1], (rank - 1) % size)
        assert total.numpy()[:, 0].tolist() == [rank + 1, (rank - 1) % size + 1]
        world.reduce(ones, root=0, op="max")
        world.broadcast(ones, root=0)
        assert (ones.numpy() == size).all()

    on_each(worlds, work)


def test_graphs_hold_collectives(worlds):
    def work(world):
        values, stream = world.context.buffer(np.ones(4, "int32")), world.context.stream()
        with stream.capture() as graph:
            world.all_reduce(values)
        for _ in range(3):
            graph.launch(stream=stream)
        return values.numpy()[0]

    assert set(on_each(worlds, work)) == {len(worlds) ** 3}


def test_arrays_of_the_host_are_done_on_return(several, worlds):
    arrays = [np.full(5, rank + 1j) for rank in range(3)]
    on_each(worlds, lambda world: world.all_reduce(arrays[world.rank]))
    assert all((array == 3 + 3j).all() for array in arrays)
    with worlds[0].group(*worlds):
        for world, array in zip(worlds, arrays, strict=True):
            world.all_reduce(array)
    assert all((array == 9 + 9j).all() for array in arrays)


def test_mistakes_are_refused(worlds):
    world, context = worlds[0], worlds[0].context
    floats, ints = context.zeros(4, "float32"), context.zeros(4, "int32")
    mistakes = {
        "float32, but the output of int32": lambda: world.all_reduce(floats, ints),
        "4 elements and the output 2": lambda: world.all_reduce(floats, floats[:2]),
        "none of: sum, product": lambda: world.all_reduce(floats, op="mean"),
        "the root is rank 7": lambda: world.broadcast(floats, root=7),
        "is no array": lambda: world.send([1, 2], 0),
        "128 bytes": lambda: Communicator(context, b"short", 0, 1),
        "above 0": lambda: world.split(0, timeout=0),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(gpukit.InvalidArgumentError, match=message):
            mistake()
    with pytest.raises(KeyError), world.group():
        world.all_reduce(floats)
        raise KeyError
    floats.synchronize(timeout=5)  # nothing waits for the other ranks


def test_a_group_takes_only_its_own_threads_calls(several, worlds):
    alone = on_each(worlds, lambda world: world.split(world.rank))[0]
    ours, theirs = np.zeros(1), np.zeros(1)
    with alone.group():
        alone.all_gather(np.ones(1), ours)
        on_each([alone], lambda same: same.all_gather(np.ones(1), theirs))
        assert (ours[0], theirs[0]) == (0, 1)
        with pytest.raises(gpukit.InvalidStateError, match="in a group"):
            alone.split(0)
    assert ours[0] == 1


def test_a_split_gives_parts(several, worlds):
    parts = on_each(worlds, lambda world: world.split(world.rank % 2 or None, timeout=math.inf))
    assert (parts[0], parts[2]) == (None, None)
    assert (parts[1].rank, parts[1].size, parts[1].timeout) == (0, 1, math.inf)
    assert repr(worlds[2]) == "<gpukit.Communicator, rank 2 of 3 on cpu:0>"


def test_a_late_peer_raises_until_the_communicator_is_closed(several, worlds):
    with worlds[0] as world:
        world.timeout = 0.1
        values = world.context.zeros(4, "int32")
        world.all_reduce(values)
        with pytest.raises(gpukit.CommunicatorError, match=r"timeout of 0\.1 s"):
            values.numpy()
        with pytest.raises(gpukit.CommunicatorError, match="rank 0 of 3"):
            world.check()
    assert values.numpy().tolist() == [0] * 4


def test_an_exception_aborts_the_communicator(several, worlds):
    with pytest.raises(KeyError), worlds[0]:
        raise KeyError
    with pytest.raises(gpukit.CommunicatorError, match=r"needs rank 0.*aborted"):
        worlds[1].receive(np.zeros(1), 0)


def test_tensors_are_arguments(worlds):
    torch = pytest.importorskip("torch")

    def work(world):
        tensor = torch.full([8], world.rank + 1, dtype=torch.bfloat16)
        tensor = tensor.to(world.context.device.backend)
        total = torch.zeros_like(tensor)
        world.all_reduce(tensor * 2, total)
        with pytest.raises(gpukit.InvalidArgumentError, match="strided"):
            world.all_reduce(tensor[::2])
        return total.sum().item()

    assert set(on_each(worlds, work)) == {8 * len(worlds) * (len(worlds) + 1)}


TWO_RANKS = """
import torch, torch.distributed as distributed, gpukit

distributed.init_process_group("nccl")
torch.cuda.set_device(0)
context = gpukit.Context("cuda:0")
world = gpukit.Communicator.from_torch(context, timeout=20)
with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda._sleep(100_000_000)
    ours = torch.full([1 << 16], world.rank + 1.0, device="cuda")
    got = torch.empty_like(ours)
    with world.group():
        world.send(ours, 1 - world.rank)
        world.receive(got, 1 - world.rank)
    world.all_reduce(ours, stream=context.stream())
    assert (ours == 3).all() and (got == 2 - world.rank).all()

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    world.all_reduce(ours)
graph.replay()
assert (ours == 6).all()

distributed.all_reduce(ours)
native = distributed.group.WORLD._get_backend(torch.device("cuda"))._comm_ptr()
with gpukit.Communicator.borrow(context, native) as theirs:
    theirs.all_reduce(ours)
    assert (ours == 24).all()
distributed.destroy_process_group()
"""


@pytest.fixture
def launch(context, tmp_path):
    """Runs a shell script in `tmp_path`, with this Python's torchrun, and gives its output."""
    if context.device.backend != "cuda":
        pytest.skip("it needs a GPU")
    pytest.importorskip("torch")
    python = shlex.quote(sys.executable)
    torchrun = f'torchrun() {{ {python} -m torch.distributed.run --master-addr=127.0.0.1 "$@"; }}\n'

    def run(script):
        done = subprocess.run(
            ["timeout", "-k", "5", "90", "sh", "-ec", torchrun + script],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | {"GPUKIT_DEVICE": "cuda", "GLOO_SOCKET_IFNAME": "lo"},
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def block_of_manual(language):
    page = (Path(__file__).parents[3] / "docs/collectives.md").read_text()
    (block,) = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    return block


def test_the_manual_starts_jacobi_with_torchrun(launch, tmp_path):
    examples = Path(os.environ.get("GPUKIT_TEST_EXAMPLES", "examples"))
    (tmp_path / "jacobi").symlink_to((examples / "jacobi").resolve(strict=True))
    assert re.search(r"ranks: 2,.*\n0 of 9600 values are wrong", launch(block_of_manual("sh")))


@pytest.mark.parametrize("whose", ["manual", "own"])
def test_two_ranks_of_torchrun(launch, tmp_path, whose):
    check = "assert world.size == 2 and (gradients == 1).all() and (halo == 1).all()\n"
    check += "torch.distributed.destroy_process_group()\n"
    script = block_of_manual("python") + check if whose == "manual" else TWO_RANKS
    (tmp_path / "ranks.py").write_text(script + 'print("right on rank", world.rank)')
    # Both ranks take the first GPU, in the way that the manual shows for Jacobi.
    rank = f"env LOCAL_RANK=0 {sys.executable} ranks.py"
    assert launch(block_of_manual("sh").replace("./jacobi", rank)).count("right on rank") == 2
