# How long does Redis Sentinel take to replace a primary that has crashed?
name: Redis Sentinel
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
      client: # It waits until the first sentinel names the new primary, and then writes there.
        after: sentinel
        command: |
          until redis-cli -h ${LOSSYBENCH_ROLE_SENTINEL%% *} -p 26379 sentinel get-master-addr-by-name main |
            grep -qx $LOSSYBENCH_ROLE_REPLICA; do sleep 0.5; done
          redis-benchmark -h $LOSSYBENCH_ROLE_REPLICA -t set -c 10 -n 500 --csv
        ends-trial: true
        figures:
          write: {regex: '^"SET","[\d.]+","([\d.]+)"', unit: ms, better: lower}
delay: 20ms
loss: [0%, 1%]
faults: [ready+1s crash leader]
trials: 6
