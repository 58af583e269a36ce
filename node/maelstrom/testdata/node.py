"""A node for each workload: node.py WORKLOAD correct|buggy.

Unlike the Go test node, it acknowledges at once and gossips later, and it uses the services.
"""
import itertools, json, queue, sys, threading, time

workload, buggy = sys.argv[1], sys.argv[2] == "buggy"
lock, serial, answers = threading.RLock(), itertools.count(1), {}
me, nodes, peers = None, [], []
values, counts, registers = set(), {}, {}


def send(dest, **body):
    with lock:
        print(json.dumps({"src": me, "dest": dest, "body": body}), flush=True)


def call(service, **body):
    with lock:
        body["msg_id"] = next(serial)
        answer = answers[body["msg_id"]] = queue.Queue()
    send(service, **body)
    return answer.get()


def gossip():
    while True:
        time.sleep(0.1)
        with lock:
            for peer in peers:
                send(peer, type="gossip", values=list(values), counts=counts, registers=registers)


def merge(body):
    with lock:
        if buggy and workload == "g-set":  # The bug: a peer's set replaces this one.
            values.clear()
        values.update(body["values"])
        for key, count in body["counts"].items():
            counts[key] = max(count, counts.get(key, count))
        for key, stamped in body["registers"].items():
            registers[key] = max(stamped, registers.get(key, stamped))


def echo(body):
    return {"echo": body["echo"].upper() if buggy else body["echo"]}


def unique_ids(body):
    stamp = call("lin-tso", type="ts")["ts"]
    return {"id": stamp % 50 if buggy else stamp}


def grow_set(body):
    with lock:
        if body["type"] == "read":
            return {"messages" if workload == "broadcast" else "value": list(values)}
        value = body["message" if workload == "broadcast" else "element"]
        values.add(value)
        if buggy and workload == "broadcast":  # The bug: it sends each value only once.
            for peer in nodes:
                send(peer, type="gossip", values=[value], counts={}, registers={})
    return {}


def g_counter(body):
    if body["type"] == "read":
        call("seq-kv", type="write", key=me, value=body["msg_id"])  # Now no read is stale.
        return {"value": call("seq-kv", type="read", key="sum").get("value", 0)}
    while True:
        old = call("seq-kv", type="read", key="sum").get("value", 0)
        change = {"type": "cas", "from": old, "to": old + body["delta"], "create_if_not_exists": True}
        if buggy:  # The bug: it writes over what it has not read.
            change = {"type": "write", "value": old + body["delta"]}
        if call("seq-kv", key="sum", **change)["type"] != "error":
            return {}


def pn_counter(body):
    with lock:
        if body["type"] == "read":
            return {"value": sum(-n if key.startswith("-") else n for key, n in counts.items())}
        key, delta = me, body["delta"]
        if delta < 0 and not buggy:  # The bug: one count rises and falls, and merges keep its peak.
            key, delta = "-" + me, -delta
        counts[key] = counts.get(key, 0) + delta
    return {}


def lin_kv(body):
    return call("lww-kv" if buggy else "lin-kv", **body)  # The bug: too weak a service.


def kafka(body):
    def read(key):
        return call("lin-kv", type="read", key=key).get("value")

    if body["type"] == "poll":
        return {"msgs": {key: list(enumerate(read(key) or []))[start:] for key, start in body["offsets"].items()}}
    if body["type"] == "list_committed_offsets":
        offsets = {key: read("committed " + key) for key in body["keys"]}
        return {"offsets": {key: offset for key, offset in offsets.items() if offset is not None}}
    if body["type"] == "commit_offsets":
        for key, offset in body["offsets"].items():
            call("lin-kv", type="write", key="committed " + key, value=offset)
        return {}
    key = body["key"] + me if buggy else body["key"]  # The bug: each node appends to its own log.
    while True:
        old = read(key) or []
        change = {"from": old, "to": old + [body["msg"]], "create_if_not_exists": True}
        if call("lin-kv", type="cas", key=key, **change)["type"] != "error":
            return {"offset": len(old)}


def txn(body):
    """Totally available and read committed. The last writer wins. The bug: it does not gossip."""
    with lock:
        stamp = [1 + max((stamped[0] for stamped in registers.values()), default=0), me]
        for step in body["txn"]:
            if step[0] == "w":
                registers[str(step[1])] = stamp + [step[2]]
            step[2] = registers.get(str(step[1]), [None])[-1]
    return {"txn": body["txn"]}


def handle(src, body):
    handlers = {"echo": echo, "unique-ids": unique_ids, "broadcast": grow_set, "g-set": grow_set,
                "g-counter": g_counter, "pn-counter": pn_counter, "lin-kv": lin_kv, "kafka": kafka, "txn-rw-register": txn}
    result = {} if body["type"] in ("init", "topology") else handlers[workload](body)
    send(src, **{"type": body["type"] + "_ok", **result, "in_reply_to": body["msg_id"]})


if workload in ("g-set", "pn-counter") or workload in ("broadcast", "txn-rw-register") and not buggy:
    threading.Thread(target=gossip, daemon=True).start()
for message in map(json.loads, sys.stdin):
    body = message["body"]
    if body["type"] == "init":
        me, nodes = body["node_id"], body["node_ids"]
        peers = [node for node in nodes if node != me]
    if body["type"] == "topology":
        peers = body["topology"][me]
    if "in_reply_to" in body:
        answers.pop(body["in_reply_to"]).put(body)
    elif body["type"] == "gossip":
        merge(body)
    else:
        threading.Thread(target=handle, args=(message["src"], body), daemon=True).start()
