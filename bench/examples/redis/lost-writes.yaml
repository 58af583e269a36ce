# A partition leaves the client with the old primary, which goes on acknowledging writes while
# Sentinel promotes the replica. Those writes are lost, so the trials with the fault end in a violation.
name: Redis Sentinel under a partition
programs:
  redis:
    params: {down-after: 1000}
    roles:
      primary:
        command: redis-server --dir "$LOSSYBENCH_DIR" --protected-mode no --repl-diskless-sync-delay 0
        ready: {tcp: 6379}
        holds: {leader: {command: redis-cli role | grep -q master}}
      replica:
        after: primary
        command: redis-server --dir "$LOSSYBENCH_DIR" --protected-mode no --replicaof $LOSSYBENCH_ROLE_PRIMARY 6379
        ready: {log: Finished with success}
        holds: {leader: {command: redis-cli role | grep -q master}}
      sentinel:
        count: 3
        after: replica
        command: |
          cd "$LOSSYBENCH_DIR" && touch sentinel.conf
          exec redis-server sentinel.conf --sentinel --sentinel monitor main $LOSSYBENCH_ROLE_PRIMARY 6379 2 \
            --sentinel down-after-milliseconds main $LOSSYBENCH_SET_DOWN_AFTER --sentinel failover-timeout main 2000
        ready: {log: '\+sentinel sentinel'}
      client: {after: sentinel, serves: lin-kv, command: [python3, adapter.py]}
set: {duration: 8s}
delay: 10ms
faults:
  - []
  - ["ready+1s partition primary,client|rest for 4s"]
trials: 3
