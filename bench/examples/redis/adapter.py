"""Passes the requests of lin-kv to the Redis server that Sentinel names as the primary."""
import collections, json, os, socket, sys, threading, time

CAS = """local value = redis.call('get', KEYS[1])
if not value then return 20 elseif value ~= ARGV[1] then return 22 end
redis.call('set', KEYS[1], ARGV[2])"""
SPARE_CONNECTIONS = 16  # These are opened in advance, so that few requests wait for a handshake.
printing = threading.Lock()


def answer(message, **body):
    body = {"type": message["body"]["type"] + "_ok", "in_reply_to": message["body"]["msg_id"], **body}
    with printing:
        print(json.dumps({"src": message["dest"], "dest": message["src"], "body": body}), flush=True)


def connect(address, port=6379):
    return socket.create_connection((address, port), timeout=1).makefile("rwb")


def call(connection, *words):
    connection.write((f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)).encode())
    connection.flush()
    return reply(connection)


def reply(connection):
    line = connection.readline().decode().strip()
    if line[:1] in ("", "-"):
        raise OSError(line)
    if line[0] == "*":
        return [reply(connection) for _ in range(int(line[1:]))]
    if line[0] == "$":
        return None if line == "$-1" else connection.readline().decode().strip()
    return line[1:]


def execute(connection, request):
    key = json.dumps(request["key"])
    if request["type"] == "write":
        call(connection, "set", key, json.dumps(request["value"]))
        return {}
    if request["type"] == "read":
        value = call(connection, "get", key)
        return {"value": json.loads(value)} if value else {"type": "error", "code": 20}
    code = call(connection, "eval", CAS, "1", key, json.dumps(request["from"]), json.dumps(request["to"]))
    return {"type": "error", "code": int(code)} if code else {}


def serve(message, address, connection):
    try:
        connection = connection or connect(address)
        result = execute(connection, message["body"])
        idle[address].append(connection)
    except OSError as error:
        result = {"type": "error", "code": 13, "text": str(error)}  # The request may have taken effect.
    answer(message, **result)


def follow_sentinel():
    global primary
    while True:
        try:
            with connect(os.environ["LOSSYBENCH_ROLE_SENTINEL"].split()[0], 26379) as sentinel:
                primary = call(sentinel, "sentinel", "get-master-addr-by-name", "main")[0]
        except OSError:
            pass  # The client keeps to the primary that it knows.
        time.sleep(0.1)


init = json.loads(sys.stdin.readline())
primary, idle = os.environ["LOSSYBENCH_ROLE_PRIMARY"], collections.defaultdict(list)
idle[primary] = [connect(primary) for _ in range(SPARE_CONNECTIONS)]
threading.Thread(target=follow_sentinel, daemon=True).start()
answer(init)
for line in sys.stdin:  # No request waits for another, since the load is an open loop.
    address = primary
    threading.Thread(target=serve, args=(json.loads(line), address, idle[address].pop() if idle[address] else None)).start()
