"""Runs the Python peers named as arguments, after the seconds of a round. The method of timing is that of trial.go."""

import importlib
import json
import sys
import time
import types


def shapes(row):
    """Yields the key and the fields of each shape of a sweep. See shapes.go."""
    with open(f"{row}.json") as file:
        for key, fields in json.load(file):
            yield key, types.SimpleNamespace(**fields)


def measure(key, peer, call, right):
    """Times call, and reports it if right(number of calls) holds. A failure costs only this result."""
    import torch

    calls = 0

    def time_round(n):
        nonlocal calls
        start = time.perf_counter()
        for _ in range(n):
            call()
        torch.cuda.synchronize()
        calls += n
        return time.perf_counter() - start

    try:
        n = 1
        time_round(n)
        while time_round(n) < float(sys.argv[1]):
            n *= 2
        seconds = min(time_round(n) for _ in range(5)) / n
        if right(calls):
            print(key, peer, seconds, sep="\t", flush=True)
        else:
            print(f"{peer} gave a wrong result for {key}")
    except Exception as error:
        print(f"{peer} failed at {key}: {error!r:.300}")


def main():
    try:
        import torch

        torch.zeros(1, device="cuda")
    except Exception as error:
        print(f"no PyTorch with CUDA: {error!r:.300}")
        return
    sys.stdin.read()
    for script in sys.argv[2:]:
        try:
            importlib.import_module(script.removesuffix(".py"))
        except Exception as error:
            print(f"{script} stopped: {error!r:.300}")
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
