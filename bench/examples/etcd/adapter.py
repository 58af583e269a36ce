"""Passes the requests of lin-kv to one etcd server, through its JSON gateway."""
import base64, http.client, json, os, sys, threading

SERIALIZABLE = os.environ["LOSSYBENCH_SET_CONSISTENCY"] == "serializable"
SPARE_CONNECTIONS = 16  # These are opened in advance, so that few requests wait for a handshake.
printing = threading.Lock()


def answer(message, **body):
    body = {"type": message["body"]["type"] + "_ok", "in_reply_to": message["body"]["msg_id"], **body}
    with printing:
        print(json.dumps({"src": message["dest"], "dest": message["src"], "body": body}), flush=True)


def encode(value):
    return base64.b64encode(json.dumps(value).encode()).decode()


def connect():
    connection = http.client.HTTPConnection(server, 2379, timeout=5)
    connection.connect()
    return connection


def post(connection, path, **body):
    connection.request("POST", "/v3/kv/" + path, json.dumps(body).encode())
    response = connection.getresponse()
    result = json.load(response)
    if response.status != 200:
        raise OSError(result)
    return result


def execute(connection, request):
    key = encode(request["key"])
    if request["type"] == "write":
        post(connection, "put", key=key, value=encode(request["value"]))
        return {}
    if request["type"] == "read":
        found = post(connection, "range", key=key, serializable=SERIALIZABLE).get("kvs")
        return {"value": json.loads(base64.b64decode(found[0]["value"]))} if found else {"type": "error", "code": 20}
    result = post(connection, "txn", compare=[{"key": key, "target": "VALUE", "value": encode(request["from"])}],
                  success=[{"requestPut": {"key": key, "value": encode(request["to"])}}], failure=[{"requestRange": {"key": key}}])
    if result.get("succeeded"):
        return {}
    return {"type": "error", "code": 22 if "kvs" in result["responses"][0]["response_range"] else 20}


def serve(message, connection):
    try:
        connection = connection or connect()
        result = execute(connection, message["body"])
        idle.append(connection)
    except (OSError, ValueError, http.client.HTTPException) as error:
        result = {"type": "error", "code": 13, "text": str(error)}  # The request may still take effect.
    answer(message, **result)


init = json.loads(sys.stdin.readline())
servers = os.environ["LOSSYBENCH_ROLE_SERVER"].split()
server = servers[init["body"]["node_ids"].index(init["dest"]) % len(servers)]
idle = [connect() for _ in range(SPARE_CONNECTIONS)]
answer(init)
for line in sys.stdin:  # No request waits for another, since the load is an open loop.
    threading.Thread(target=serve, args=(json.loads(line), idle.pop() if idle else None)).start()
