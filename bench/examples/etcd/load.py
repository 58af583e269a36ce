"""Writes to etcd's leader at a fixed rate, and reports each write to lossybench.

The load is open-loop: a write starts on time even if earlier ones have not ended,
and its latency counts from that time.
"""
import asyncio
import json
import os
import time

SERVERS = os.environ["LOSSYBENCH_ROLE_SERVER"].split()
RATE = float(os.environ["LOSSYBENCH_SET_WRITES_PER_SECOND"])
SECONDS = float(os.environ["LOSSYBENCH_SET_SECONDS"])
SPARE_CONNECTIONS = 40  # opened in advance, so that few writes wait for a handshake
ATTEMPT_SECONDS, GIVE_UP_SECONDS = 2, 10
FAILURES = (OSError, EOFError, asyncio.TimeoutError)

events = open(os.environ["LOSSYBENCH_EVENTS"], "a", buffering=1)
idle = {server: [] for server in SERVERS}
leader, leader_term = None, 0


def report(**event):
    print(json.dumps(event), file=events)


async def post(server, path, body):
    """Makes one request to etcd's JSON gateway, on a connection that is kept."""
    reader, writer = idle[server].pop() if idle[server] else await asyncio.open_connection(server, 2379)
    try:
        writer.write(f"POST {path} HTTP/1.1\r\nHost: {server}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        if not head.startswith("http/1.1 200"):
            raise ConnectionError(head)
        answer = await reader.readexactly(int(head.split("content-length:")[1].split()[0]))
    except BaseException:
        writer.close()
        raise
    idle[server].append((reader, writer))
    return json.loads(answer)


async def watch(server):
    """Notices when a server becomes the leader."""
    global leader, leader_term
    while True:
        try:
            status = await asyncio.wait_for(post(server, "/v3/maintenance/status", "{}"), ATTEMPT_SECONDS)
            if status.get("leader") == status["header"]["member_id"] and int(status["raftTerm"]) > leader_term:
                leader, leader_term = server, int(status["raftTerm"])
        except FAILURES:
            pass
        await asyncio.sleep(0.05)


async def write(due):
    """Tries again when an attempt fails, or when another server becomes the leader."""
    ok = False
    while not ok and time.monotonic() < due + GIVE_UP_SECONDS:
        server = leader
        request = post(server, "/v3/kv/put", '{"key": "a2V5", "value": "dmFsdWU="}')
        attempt = asyncio.create_task(asyncio.wait_for(request, ATTEMPT_SECONDS))
        while not attempt.done() and leader == server:
            await asyncio.wait([attempt], timeout=0.05)
        if not attempt.cancel():
            ok = attempt.exception() is None
            await asyncio.sleep(0 if ok else 0.05)
    report(op="write", latency_ns=round((time.monotonic() - due) * 1e9), ok=ok)


async def main():
    for server in SERVERS:
        idle[server] = await asyncio.gather(*(asyncio.open_connection(server, 2379) for _ in range(SPARE_CONNECTIONS)))
    watchers = [asyncio.create_task(watch(server)) for server in SERVERS]
    while leader is None:
        await asyncio.sleep(0.01)
    report(ready=True)
    start, writes = time.monotonic(), []
    for number in range(round(RATE * SECONDS)):
        due = start + number / RATE
        await asyncio.sleep(due - time.monotonic())
        writes.append(asyncio.create_task(write(due)))
    await asyncio.gather(*writes)
    for watcher in watchers:
        watcher.cancel()


asyncio.run(main())
