# Is etcd linearizable while a partition cuts off one server? It is, unless its reads are only
# serializable, so the second cell ends in a violation. It needs etcd and python3 on the PATH.
name: etcd under a partition
programs:
  etcd:
    params: {election: 1000, consistency: linearizable}
    roles:
      server:
        count: 3
        command: >
          etcd --name $LOSSYBENCH_NODE --data-dir "$LOSSYBENCH_DIR/data" --election-timeout $LOSSYBENCH_SET_ELECTION
          --initial-cluster 1=http://node-1:2380,2=http://node-2:2380,3=http://node-3:2380
          --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls http://node-$LOSSYBENCH_NODE:2380
          --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://node-$LOSSYBENCH_NODE:2379
        ready: {http: ":2379/health"}
        holds:
          leader: {url: ":2379/metrics", metric: etcd_server_is_leader}
      client: {count: 3, after: server, serves: lin-kv, command: [python3, adapter.py]}
set: {consistency: [linearizable, serializable], op-rate: 60}
delay: 10ms
# The nodes 1 to 3 are the servers. Unlike a partition, a cut lets every client still reach its own.
faults: [ready+1s cut 1|2-3 for 3s]
trials: 3
