"""Packs files into each kind of archive. No date goes in, so the fuzzers always start alike."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile


def tar_of(files, **settings):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", **settings) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


class Pipe(io.BytesIO):
    """A zip that is written here gives each size after the data."""

    def seek(self, *_):
        raise OSError


def zip_of(files, method=zipfile.ZIP_DEFLATED, into=io.BytesIO):
    packed = into()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def zstandard(data, *flags):
    return subprocess.check_output(["zstd", "-c", *flags], input=data)


PACKERS = {
    "tar": tar_of,
    "GNU tar": lambda files: tar_of(files, format=tarfile.GNU_FORMAT),
    "tar.gz": lambda files: gzip.compress(tar_of(files), mtime=0),
    "tar.zst": lambda files: zstandard(tar_of(files), "--long=31"),
    "tar.xz": lambda files: lzma.compress(tar_of(files)),
    "tar.bz2": lambda files: bz2.compress(tar_of(files)),
    "zip": zip_of,
    "stored zip": lambda files: zip_of(files, zipfile.ZIP_STORED),
    "piped zip": lambda files: zip_of(files, into=Pipe),
    "piped stored zip": lambda files: zip_of(files, zipfile.ZIP_STORED, Pipe),
    "bzip2 zip": lambda files: zip_of(files, zipfile.ZIP_BZIP2),
}
