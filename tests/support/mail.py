"""Makes what arrives by mail."""

import io
import zipfile


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
