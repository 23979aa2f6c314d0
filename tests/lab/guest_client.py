"""guest_client.py KIND TARGET THINK CLIENTS LOG: light clients that run in the guest until they are killed.

A committer writes 8 KiB to a file in the directory TARGET and syncs it. A reader reads 4 KiB at random from the device.
The others store a key in the etcd at that address or the Redis at that port, or log in to that host. Each thinks for
THINK seconds between two operations.
"""

import base64
import http.client
import json
import mmap
import os
import random
import socket
import subprocess
import sys
import threading
import time

kind, target, think, clients, log_path = sys.argv[1:]
log = os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def committer(client):
    file = os.open(f"{target}/journal-{client}", os.O_WRONLY | os.O_CREAT)
    # As a database does, it overwrites a log that it has made beforehand.
    for _ in range(256):
        os.write(file, bytes(8192))
    os.fsync(file)
    while True:
        for offset in range(0, 256 * 8192, 8192):
            yield
            os.pwrite(file, bytes(8192), offset)
            os.fdatasync(file)


def reader(client):
    device, page = os.open(target, os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
    pages = os.lseek(device, 0, os.SEEK_END) // 4096
    while True:
        yield
        os.preadv(device, [page], random.randrange(pages) * 4096)


def once_it_listens(connect):
    while True:
        try:
            return connect()
        except OSError:
            time.sleep(0.2)


def redis(client):
    connection = once_it_listens(lambda: socket.create_connection(("localhost", int(target))))
    while True:
        yield
        connection.sendall(b"SET key%d value\r\n" % random.randrange(10000))
        if connection.recv(64) != b"+OK\r\n":
            return


def login(client):
    while True:
        yield
        while subprocess.call(["ssh", "-o", "StrictHostKeyChecking=no", "-o", "LogLevel=error", target, "true"]):
            pass


def etcd(client):
    connection = http.client.HTTPConnection(target)
    once_it_listens(connection.connect)
    body = json.dumps({"key": base64.b64encode(b"key%d" % client).decode(), "value": "dmFsdWU="}).encode()
    while True:
        yield
        # It gives up on a write after seven seconds, and is then asked again.
        while True:
            connection.request("POST", "/v3/kv/put", body)
            response = connection.getresponse()
            if response.read() and response.status == 200:
                break


def work(client):
    steps = globals()[kind](client)
    next(steps)
    while True:
        start = time.time_ns() // 1000
        next(steps)
        end = time.time_ns() // 1000
        os.write(log, b"%d 0 %d 0 %d %d\n" % (client, end - start, *divmod(end, 1000000)))
        time.sleep(float(think))


for number in range(int(clients)):
    threading.Thread(target=work, args=[number]).start()
