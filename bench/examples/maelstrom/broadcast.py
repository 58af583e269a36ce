# broadcast.py
import json, sys, threading, time

lock, values, unacked = threading.Lock(), set(), {}

def send(dest, **body):
    print(json.dumps({"src": me, "dest": dest, "body": body}), flush=True)

def resend():
    while True:
        time.sleep(0.5)
        with lock:
            for peer, missing in unacked.items():
                if missing: send(peer, type="gossip", values=list(missing))

threading.Thread(target=resend, daemon=True).start()
for message in map(json.loads, sys.stdin):
    src, body, kind = message["src"], message["body"], message["body"]["type"]
    with lock:
        if kind == "init": me = body["node_id"]
        if kind == "topology": unacked = {peer: set() for peer in body["topology"][me]}
        if kind == "gossip_ok": unacked[src] -= set(body["values"]); continue
        fresh = set([body["message"]] if kind == "broadcast" else body.get("values", [])) - values
        values |= fresh
        for peer in unacked.keys() - {src} if fresh else []:
            unacked[peer] |= fresh
            send(peer, type="gossip", values=list(fresh))
        result = {"read": {"messages": list(values)}, "gossip": {"values": body.get("values")}}
        send(src, type=kind + "_ok", in_reply_to=body.get("msg_id"), **result.get(kind, {}))
