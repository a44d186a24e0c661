import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from contracts import ENDLESS, ORDERS

import troth
from troth import _worker


def count_negative(count):
    rows = [{"id": index, "total": -1 if index < count else 1} for index in range(50)]
    return sum(check.value for check in troth.validate(rows, ORDERS).failed_checks)


def worker_pid():
    return _worker._running_worker().process.pid


@contextlib.contextmanager
def python(source, **options):
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE, text=True, **options) as child:
        try:
            yield child
        finally:
            child.kill()


def has_ended(pid):
    for _ in range(200):
        stat = Path(f"/proc/{pid}/stat")
        if not stat.exists() or stat.read_text().split(") ")[1][0] == "Z":
            return True
        time.sleep(0.1)
    return False


def test_importing_starts_no_process_and_loads_no_frame_library():
    source = """
import os, sys, threading, troth
heavy = {'pandas', 'polars', 'pyarrow', 'duckdb', 'numpy', 'pyspark'} & sys.modules.keys()
print(heavy, threading.active_count(), repr(open(f'/proc/self/task/{os.getpid()}/children').read()))"""
    with python(source) as child:
        assert child.communicate()[0] == "set() 1 ''\n"


def test_threads_share_one_worker():
    pid = worker_pid()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(count_negative, range(40))) == list(range(40))
    assert worker_pid() == pid


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_starts_its_own():
    assert count_negative(1) == 1
    pid = worker_pid()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(count_negative, range(6)).get(120) == list(range(6))
        assert pool.apply(worker_pid) != pid
    assert (count_negative(2), worker_pid()) == (2, pid)


def test_a_worker_that_dies_is_replaced():
    threading.Timer(1, os.kill, (worker_pid(), signal.SIGKILL)).start()
    with pytest.raises(troth.WorkerError, match="code -9"):
        troth.validate([{"id": 1}], ENDLESS)
    assert count_negative(3) == 3


@pytest.mark.parametrize("data", ["[{'id': 1}]", "'orders.csv'"])
def test_ctrl_c_stops_the_call_and_not_the_worker(data, tmp_path):
    (tmp_path / "orders.csv").write_text("id\n1\n")
    source = f"""
import troth
troth.validate({data}, {ORDERS})
pid = troth._worker._current.process.pid
try:
    print('ready', flush=True)
    troth.validate({data}, {ENDLESS})
except KeyboardInterrupt:
    print(troth.validate({data}, {ORDERS}).row_count, troth._worker._current.process.pid == pid)"""
    with python(source, cwd=tmp_path, start_new_session=True) as child:
        child.stdout.readline()
        time.sleep(1)
        os.killpg(child.pid, signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "1 True\n"


def test_the_worker_ends_with_a_parent_that_is_killed_while_its_fork_lives(tmp_path):
    (tmp_path / "orders.csv").write_text("id\n1\n")
    source = f"""
import os, sys, troth
troth.check({ORDERS})
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
print(troth._worker._current.process.pid, flush=True)
troth.validate('orders.csv', {ENDLESS})"""
    with python(source, cwd=tmp_path, stdin=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        time.sleep(1)
        parent.kill()
        assert has_ended(pid)
