"""One small shop, in each of the five engines. The servers are real, on loopback; `.ci/databases` installs them."""

import getpass
import sqlite3
import subprocess
from contextlib import closing
from functools import cached_property
from pathlib import Path

import duckdb
import sqlalchemy

from tests.support.processes import free_port
from tests.support.services import Services

TOOLS = Path.home() / ".cache" / "footnote-databases"
PASSWORD = "s3cret@Pass/word"
READER = "reader:s3cret%40Pass%2Fword"

ORDERS = "id integer {key}, region varchar(20), amount decimal(10, 2), day date"
SHOP = [
    f"CREATE TABLE orders ({ORDERS})",
    "CREATE TABLE items (order_id integer, sku varchar(20) {reference})",
    """INSERT INTO orders VALUES (1, 'North', 1200.50, DATE '2026-01-05'), (2, 'South', 900.25, DATE '2026-01-20'),
    (3, 'North', 310.00, DATE '2026-02-03'), (4, 'East', 77.75, DATE '2026-02-14')""",
    "INSERT INTO items VALUES (1, 'nut'), (1, 'bolt'), (2, 'nut'), (3, 'bolt'), (4, 'nut')",
]
KEYS = {"key": "PRIMARY KEY", "reference": ", FOREIGN KEY (order_id) REFERENCES orders (id)"}
COMMENTS = ["COMMENT ON TABLE orders IS 'One row for each order'", "COMMENT ON COLUMN orders.amount IS 'Net of tax'"]
WITH_KEYS = [statement.format(**KEYS) for statement in SHOP]


def sqlite_file(path: Path, *statements: str) -> Path:
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(statements or WITH_KEYS).replace("DATE '", "'"))
    return path


def duckdb_file(path: Path) -> Path:
    with duckdb.connect(path) as connection:
        connection.execute(";".join([*WITH_KEYS, *COMMENTS]))
    return path


def parquet_file(path: Path, query: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(query).write_parquet(str(path))
    return path


def as_owner(url: str, *statements: str) -> list:
    """Runs the statements, and gives the last one's rows."""
    pool = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT")
    with pool.connect().execution_options(no_parameters=True) as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
            rows = result.all() if result.returns_rows else []
    return rows


class Servers(Services):
    """Each starts when first needed, and gives its owner's URL and then Footnote's.

    Footnote's account may write, so that it is Footnote's guards that are tested and not the server's grants.
    """

    @cached_property
    def postgresql(self) -> tuple[str, str]:
        owner = self.new_database()
        grants = [f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'", "GRANT ALL ON orders, items TO reader"]
        as_owner(owner, *WITH_KEYS, *COMMENTS, *grants, "ANALYZE")
        return owner, owner.replace("footnote@", f"{READER}@")

    @cached_property
    def mariadb(self) -> tuple[str, str]:
        folder, port = self._folder(), free_port()
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-method=nosync"]
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        listening = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        server = self._start(["/usr/sbin/mariadbd", *options, *listening], folder)
        root = f"mysql+pymysql://root@127.0.0.1:{port}"
        server.until(lambda: not as_owner(root, "CREATE DATABASE shop"), sqlalchemy.exc.OperationalError)
        comments = (
            "ALTER TABLE orders COMMENT 'One row for each order', MODIFY amount decimal(10, 2) COMMENT 'Net of tax'"
        )
        grant = f"GRANT ALL ON shop.* TO reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'"
        as_owner(owner := f"{root}/shop", *WITH_KEYS, comments, grant, "ANALYZE TABLE orders")
        return owner, f"mariadb://{READER}@127.0.0.1:{port}/shop"

    @cached_property
    def trino(self) -> tuple[str, str]:
        server, address = self.starting_trino
        owner = f"trino://owner@{address}/memory/default"
        server.until(lambda: "SERVER STARTED" in server.output, seconds=280)
        server.until(lambda: as_owner(owner, "SELECT count(*) FROM tpch.tiny.region"), sqlalchemy.exc.DBAPIError)
        as_owner(owner, *(statement.format(key="", reference="") for statement in SHOP), *COMMENTS)
        return owner, owner.replace("owner@", "reader@")

    @cached_property
    def starting_trino(self):
        """It takes half a minute, which the other servers' tests can use."""
        folder, port, home = self._folder(), free_port(), TOOLS / "opt" / "trino-server"
        for part in ("etc/catalog", "plugin"):
            (folder / part).mkdir(parents=True)
        for plugin in ("memory", "tpch"):
            (folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
            (folder / "etc" / "catalog" / f"{plugin}.properties").write_text(f"connector.name={plugin}")
        (folder / "etc" / "config.properties").write_text(
            f"http-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\nnode.environment=test\n"
            f"node.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\nplugin.dir={folder}/plugin\n"
        )
        java = [TOOLS / "bin" / "java", "-Xmx1G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]
        java += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties", "-cp", f"{home}/lib/*"]
        return self._start([*java, "io.trino.server.TrinoServer"], folder), f"127.0.0.1:{port}"
