from contextlib import contextmanager

from support.services import free_port, program, running


@contextmanager
def mongod(folder):
    """Yields the server's URI, without a database."""
    port = free_port()
    command = [program("mongod"), "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket"]
    with running([*command, "--wiredTigerCacheSizeGB", "0.25"], folder / "mongod.log", port=port):
        yield f"mongodb://127.0.0.1:{port}"
