# How do etcd's write latency and failover change with delay and loss?
# It needs etcd and python3 on the PATH.
name: etcd failover
programs:
  etcd:
    params: {election: 1000, writes-per-second: 100, seconds: 10}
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
      client:
        after: server
        command: [python3, load.py]
        ready: event
        ends-trial: true
delay: [10ms, 40ms]
loss: [0%, 3%]
# The trials without a fault show what loss alone does to the slowest writes.
faults:
  - []
  - [ready+7s crash leader]
trials: 6
timeout: 60s
