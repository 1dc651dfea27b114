"""One search on a local Dask cluster of one worker and of two, each with one thread."""

import time

import numpy as np
from distributed import LocalCluster

import andrey_core as ac
from andrey_core.testing.simulate import simulate_graph

if __name__ == "__main__":
    data = simulate_graph(24, 3000, 2.5, np.random.default_rng(0), np.tanh)[0]
    seconds, graphs = [], set()
    for workers in (1, 2):
        options = {"n_workers": workers, "threads_per_worker": 1, "dashboard_address": None}
        with LocalCluster(host="127.0.0.1", **options) as cluster, cluster.get_client() as client:
            ac.pc(data[:300], "cmiknn", client=client, progress=False)
            start = time.perf_counter()
            graphs.add(ac.pc(data, "cmiknn", client=client).graph)
            seconds.append(time.perf_counter() - start)
        print(f"{workers} worker(s): {seconds[-1]:.1f} s", flush=True)
    print(f"{seconds[0] / seconds[1]:.2f} times faster; same graph: {len(graphs) == 1}")
