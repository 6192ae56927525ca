"""Objects in S3. Credentials, region and endpoint are found in AWS's usual ways, such as the instance's role."""

from collections.abc import Iterator
from contextlib import contextmanager
from shutil import copyfileobj
from typing import Any, BinaryIO

from agent.errors import SetupError, needing_team_extra


class MissingObjectError(SetupError):
    """The bucket has nothing under that key."""


class Bucket:
    def __init__(self, name: str, prefix: str = "") -> None:
        with needing_team_extra("S3"):
            from boto3 import Session
            from botocore.config import Config
        self._name, self._prefix = name, prefix
        config = Config(connect_timeout=5, max_pool_connections=32, retries={"mode": "standard"})
        with self._explaining(""):
            self._client = Session().client("s3", config=config)

    def address(self, key: str = "") -> str:
        return f"s3://{self._name}/{self._prefix}{key}"

    def version(self, key: str) -> tuple[str, int]:
        """The object's ETag, which changes with its contents, and its size."""
        with self._explaining(key):
            head = self._client.head_object(**self._at(key))
        return head["ETag"], head["ContentLength"]

    def has(self, key: str) -> bool:
        return any(self.list(key))

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        """Each key that starts so, and when it was written."""
        with self._explaining(prefix):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._name, Prefix=self._prefix + prefix):
                for found in page.get("Contents", []):
                    yield found["Key"].removeprefix(self._prefix), found["LastModified"].timestamp()

    def download(self, key: str, copy: BinaryIO) -> None:
        with self._explaining(key):
            copyfileobj(self._client.get_object(**self._at(key))["Body"], copy, 1 << 20)

    def upload(self, key: str, content: BinaryIO) -> None:
        content.seek(0)
        with self._explaining(key):
            self._client.put_object(**self._at(key), Body=content)

    def delete(self, prefix: str) -> None:
        for key, _ in self.list(prefix):
            with self._explaining(key):
                self._client.delete_object(**self._at(key))

    def _at(self, key: str) -> dict[str, Any]:
        return {"Bucket": self._name, "Key": self._prefix + key}

    @contextmanager
    def _explaining(self, key: str) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

        address = self.address(key)
        try:
            yield
        except NoCredentialsError as error:
            raise SetupError(f"{address} needs AWS credentials. Give this machine a role that may use it.") from error
        except (BotoCoreError, ClientError) as error:
            match error.response["ResponseMetadata"]["HTTPStatusCode"] if isinstance(error, ClientError) else None:
                case 404:
                    raise MissingObjectError(f"{address} does not exist. Check the bucket and the key.") from error
                case 403:
                    raise SetupError(f"Access to {address} was denied. Check this machine's role.") from error
            raise SetupError(f"{address} cannot be reached: {error}") from error
