#!/bin/sh
# Starts one etcd server. Each is named after its address.
cluster=
for address in $LOSSYBENCH_ROLE_SERVER; do
	cluster=$cluster${cluster:+,}$address=http://$address:2380
done
exec etcd --name "$LOSSYBENCH_ADDR" --data-dir "$LOSSYBENCH_DIR/data" --initial-cluster "$cluster" \
	--listen-peer-urls "http://$LOSSYBENCH_ADDR:2380" --initial-advertise-peer-urls "http://$LOSSYBENCH_ADDR:2380" \
	--listen-client-urls "http://$LOSSYBENCH_ADDR:2379" --advertise-client-urls "http://$LOSSYBENCH_ADDR:2379" \
	--election-timeout "$LOSSYBENCH_SET_ELECTION"
