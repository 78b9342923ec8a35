import asyncio
import json
import queue
import signal
import threading
import time

import numpy as np
import pytest

import gpukit

FOUR = gpukit.threads(4)


@pytest.fixture
def xy(context):
    return context.buffer([1] * 4, "float32"), context.zeros(4, "float32")


def test_a_batch_gives_the_results_of_plain_launches(context, saxpy, xy):
    stream = context.stream()
    for step in range(5):
        with stream.batch():
            for _ in range(10):
                saxpy(FOUR, step, *xy, 4)
    assert stream.batch_info.patched >= 2
    with pytest.raises(KeyError), stream.batch():
        saxpy(FOUR, 0.5, *xy, 4)
        raise KeyError
    assert xy[1].numpy().tolist() == [100.5] * 4


def test_a_graph_replays_and_is_updated(context, saxpy, xy):
    stream = context.stream()
    with stream.capture("step") as graph:
        saxpy(FOUR, 1, *xy, 4)
        node = stream.launch_node(saxpy, FOUR, 10, *xy, 4)
    assert "saxpy" in graph.dot and xy[1].numpy()[0] == 0
    graph.launch()
    node.set_argument(0, 100)
    graph.launch()
    node.update(FOUR, 1000, *xy, 1)
    graph.launch()
    assert xy[1].numpy().tolist() == [1113, 113, 113, 113]
    with stream.recapture(graph):
        xy[1].fill(3)
    graph.launch(stream)
    assert xy[1].numpy().tolist() == [3] * 4

    with pytest.raises(KeyError), stream.capture():
        raise KeyError
    assert not stream.capturing


def test_a_graph_loops_on_the_device(context, saxpy, xy):
    count = context.compile("__global__ void count(int* n) { --*n; }").kernel("count")
    stream, left = context.stream(), context.buffer([5], "int32")
    with stream.capture() as graph, stream.while_(left):
        saxpy(FOUR, 1, *xy, 4)
        count(gpukit.grid(1).block(1), left)
    graph.launch()
    assert xy[1].numpy()[0] == 5


def test_events_order_streams_and_callbacks_follow(context, gate):
    first, second, told = context.stream(), context.stream(), queue.Queue()
    start, open_gate = context.event().record(first), gate(first)
    second.wait(first)
    end = context.event().record(second)
    second.add_callback(told.put)
    with pytest.raises(gpukit.TimeoutError):
        end.synchronize(timeout=0.1)
    assert told.empty() and not second.done
    open_gate()
    assert told.get(timeout=20) is None and start.elapsed_ms(end) > 50


def test_await_leaves_the_loop_running_and_can_be_cancelled(context, gate):
    stream = context.stream()
    open_gate = gate(stream)

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.ensure_future(stream), 0.05)
        asyncio.get_running_loop().call_later(0.05, open_gate)
        await stream
        return stream.done

    assert asyncio.run(main())


@pytest.mark.parametrize("what", ["stream", "event", "context", "buffer"])
def test_ctrl_c_ends_a_wait_that_holds_no_gil(context, gate, xy, what):
    stream = context.stream()
    gate(stream)
    xy[0].fill(0, stream=stream)
    wait = {
        "stream": stream.synchronize,
        "event": context.event().record(stream).synchronize,
        "context": context.synchronize,
        "buffer": xy[0].numpy,
    }[what]
    signal.siginterrupt(signal.SIGINT, False)  # as some libraries leave it
    threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        wait()


@pytest.mark.parametrize("what", ["stream", "buffer"])
def test_a_wait_is_for_the_work_so_far(context, module, gate, xy, what):
    stream, first = context.stream(), context.zeros(1, "int32", memory="pinned")
    flag = np.from_dlpack(first)
    module.kernel("hold")(gpukit.grid(1).block(1), first, stream=stream)
    xy[0].fill(0, stream=stream)

    def queue_more():
        gate(stream)
        xy[0].fill(0, stream=stream)
        time.sleep(0.2)
        flag.fill(1)

    threading.Timer(1, queue_more).start()
    {"stream": stream, "buffer": xy[0]}[what].synchronize(timeout=10)
    assert not stream.done


def test_tasks_have_their_own_current_stream(context, saxpy, gate, xy):
    free, held = context.stream(), context.stream()
    gate(held)

    async def on(stream):
        with stream:
            await asyncio.sleep(0)
            if stream is free:
                saxpy(FOUR, 2, *xy, 4)

    async def main():
        await asyncio.gather(on(free), on(held))

    asyncio.run(main())
    xy[1].synchronize(timeout=10)
    assert xy[1].numpy()[0] == 2


def test_threads_have_their_own_current_stream(context, saxpy, gate, xy):
    stream = context.stream()
    gate(stream)
    with stream:
        thread = threading.Thread(target=saxpy, args=(FOUR, 2, *xy, 4))
        thread.start()
        thread.join()
    xy[1].synchronize(timeout=20)
    assert xy[1].numpy()[0] == 2


def test_timing_runs_the_work_and_passes_its_error_on(context, saxpy, xy):
    timing = context.stream().time(lambda: saxpy(FOUR, 1, *xy, 4), warmups=0, repeats=7)
    assert timing.min_ms <= timing.median_ms <= timing.max_ms and xy[1].numpy()[0] == 7
    with pytest.raises(ZeroDivisionError):
        context.stream().time(lambda: 1 / 0)


def test_a_trace_shows_kernels_and_ranges(saxpy, xy, tmp_path):
    with gpukit.trace(tmp_path / "trace.json"), gpukit.annotate('a "step"'):
        saxpy(FOUR, 1, *xy, 4)
    events = json.loads((tmp_path / "trace.json").read_text())
    events = events["traceEvents"] if isinstance(events, dict) else events
    assert {"saxpy", 'a "step"'} <= {event.get("name") for event in events}


def test_counters_count_instructions(context, saxpy, xy):
    def count():
        return gpukit.counters(context, "inst_executed", lambda: saxpy(FOUR, 1, *xy, 4))

    if not context.device.supports("counters"):
        with pytest.raises(gpukit.UnsupportedError):
            count()
    else:
        assert count()["inst_executed"] > 0


def test_a_texture_is_sampled_and_written_as_a_surface(context):
    module = context.compile("""
      __global__ void shift(cudaTextureObject_t from, cudaSurfaceObject_t to) {
        int x = threadIdx.x, y = threadIdx.y;
        surf2Dwrite(tex2D<float>(from, x + 1.0f, y + 0.5f), to, 4 * x, y);
      }""")
    source = gpukit.Texture(context, (2, 3), "float32", linear=True)
    target = gpukit.Texture(context, (2, 3), "float32", surface=True)
    source.write(np.array([[0, 2, 4], [6, 8, 10]], np.float32))
    module.kernel("shift")(gpukit.grid(1).block(3, 2), source, target.surface)
    assert target.numpy().tolist() == [[1, 3, 4], [7, 9, 10]]
