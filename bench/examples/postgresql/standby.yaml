# What does a synchronous standby add to a commit? It needs PostgreSQL's programs on the PATH.
name: PostgreSQL with a synchronous standby
programs:
  postgresql:
    params: {synchronous-commit: "on", seconds: 5}
    roles:
      primary:
        user: nobody
        command: |
          cd "$LOSSYBENCH_DIR"
          initdb --no-sync --auth trust --username postgres data
          echo 'host all,replication all 198.18.0.0/16 trust' >>data/pg_hba.conf
          echo 'CREATE TABLE notes (n int)' | postgres --single -D data postgres
          exec postgres -D data -h '*' -k '' -c 'synchronous_standby_names=*' \
            -c "synchronous_commit=$LOSSYBENCH_SET_SYNCHRONOUS_COMMIT"
        ready: {log: ready to accept connections}
      standby:
        after: primary
        user: nobody
        command: |
          cd "$LOSSYBENCH_DIR"
          pg_basebackup -h $LOSSYBENCH_ROLE_PRIMARY -U postgres -D data --write-recovery-conf --checkpoint fast --no-sync
          exec postgres -D data -k ''
        ready: {log: started streaming WAL}
      client:
        after: standby
        command: |
          echo 'INSERT INTO notes VALUES (1)' |
            pgbench -h $LOSSYBENCH_ROLE_PRIMARY -U postgres -n -f - --client 4 --time $LOSSYBENCH_SET_SECONDS postgres
        ends-trial: true
        figures:
          commit: {regex: 'latency average = (.+)', unit: ms, better: lower}
set: {synchronous-commit: [local, "on"]}
delay: 20ms
loss: [0%, 1%]
trials: 6
timeout: 60s
