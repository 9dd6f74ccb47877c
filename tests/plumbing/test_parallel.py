import os
import subprocess
import sys

import pytest


def in_a_process_without_threads(code):
    code = f"import os; from opatlas.plumbing.parallel import in_background, parallel_map\n{code}"
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, start_new_session=True)


@pytest.mark.parametrize("count", [0, 1, 1001])
def test_results_keep_their_order(count):
    done = in_a_process_without_threads(f"print(parallel_map(str, range({count})))")
    assert done.stdout == f"{[str(number) for number in range(count)]}\n"


@pytest.mark.parametrize("bad", [0, 1])
def test_an_error_in_any_share_is_raised(bad):
    code = f"parallel_map(lambda n: 1 // (n - {bad}), range(1000))"
    assert in_a_process_without_threads(code).stderr.endswith("by zero\n")


needs_cores = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores of Linux"
)


@needs_cores
def test_two_processes_work_at_the_same_time():
    """Each of the first two items waits for the other to begin."""
    done = in_a_process_without_threads(
        "import multiprocessing; both = multiprocessing.Barrier(2)\n"
        "print(sorted(parallel_map(lambda n: n < 2 and both.wait(20), range(300))[:2]))"
    )
    assert done.stdout == "[0, 1]\n", done.stderr


@needs_cores
def test_the_share_of_a_worker_that_dies_is_done_again():
    done = in_a_process_without_threads(
        "us = os.getpid(); work = lambda n: n if os.getpid() == us else os._exit(1)\n"
        "print(sum(parallel_map(work, range(999))))"
    )
    assert done.stdout == f"{sum(range(999))}\n"


@needs_cores
def test_ctrl_c_is_left_to_this_process():
    """The worker has ended its share by then, and waits."""
    done = in_a_process_without_threads(
        "import signal, time; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "work = lambda n: n or [time.sleep(0.3), os.killpg(0, signal.SIGINT), time.sleep(20)]\n"
        "try: parallel_map(work, range(999))\n"
        "except KeyboardInterrupt: print('stopped')"
    )
    assert (done.stdout, done.stderr) == ("stopped\n", "")


@needs_cores
def test_a_worker_begins_nothing_more_once_this_process_is_killed():
    done = in_a_process_without_threads(
        "import time; us = os.getpid()\n"
        "def work(n):\n"
        "    if n == 0: os.kill(us, 9)\n"
        "    while os.getppid() == us: time.sleep(0.01)\n"
        "    print(n, flush=True)\n"
        "parallel_map(work, range(64), item_size=5)"
    )
    assert done.stdout in ("", "1\n") and not done.stderr


@needs_cores
def test_the_worker_of_a_users_pool_does_the_work_itself():
    done = in_a_process_without_threads(
        "import multiprocessing\n"
        "def work(count): return sum(parallel_map(abs, range(count)))\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool: print(pool.apply(work, [999]))"
    )
    assert done.stdout == f"{sum(range(999))}\n", done.stderr


@needs_cores
def test_the_last_items_are_left_to_this_process():
    done = in_a_process_without_threads(
        "import multiprocessing; both = multiprocessing.Barrier(2); us = os.getpid()\n"
        "work = lambda n: [n in (1, 9) and both.wait(20), os.getpid() == us][1]\n"
        "ours = parallel_map(work, range(10), item_size=100); print(ours[:2], ours[-1])"
    )
    assert done.stdout == "[True, False] True\n", done.stderr


@needs_cores
@pytest.mark.parametrize(
    ("work", "expected"),
    [("os.getppid() == us", "True"), ("1 / 0", "None"), ("os._exit(1)", "None")],
)
def test_work_in_the_background_gives_its_result_or_none(work, expected):
    done = in_a_process_without_threads(f"us = os.getpid(); print(in_background(lambda: {work})())")
    assert (done.stdout, done.stderr) == (f"{expected}\n", "")


def test_a_program_ends_without_work_that_it_did_not_wait_for():
    done = in_a_process_without_threads("in_background(lambda: bytes(1 << 24))")
    assert (done.returncode, done.stderr) == (0, "")
