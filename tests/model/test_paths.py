from hashlib import sha256

import pytest

from tagmill.model.paths import file_id, split_name, tidy


@pytest.mark.parametrize(
    ("source", "path", "tidied", "windows"),
    [
        ("", "/a//b/./c/../d", "/a/b/d", False),
        ("", "/../a", "/a", False),
        ("", "../a/../../b", "../../b", False),
        ("", r"/a/b\c", r"/a/b\c", False),
        ("", r"in\b/c", "in/b/c", False),
        ("", r"C:\a\..\..\b", "C:/b", True),
        ("", r"\\nas\share\..\..\x", "//nas/share/x", True),
        ("", "//nas/share/x", "//nas/share/x", True),
        ("", r"\\?\C:\long\x", "C:/long/x", True),
        ("", r"\\?\UNC\nas\share\x", "//nas/share/x", True),
        ("s3://b", r"a//../b\c", r"a//../b\c", False),
        ("s3://b", "C:/x", "C:/x", False),
    ],
)
def test_tidying(source, path, tidied, windows):
    result = tidy(source, path)
    assert (str(result), result.windows) == (tidied, windows)


def test_an_id_is_the_hash_of_source_and_tidied_path():
    assert file_id("pc", r"E:\Runs\.\A.csv") == sha256(b"pc\ne:/runs/a.csv").hexdigest()[:32]
    assert file_id("pc", "/Runs/A.csv") == sha256(b"pc\n/Runs/A.csv").hexdigest()[:32]


@pytest.mark.parametrize(
    ("name", "stem", "extension"),
    [
        ("Scan.TIF", "Scan", ".tif"),
        ("reads.FASTQ.gz", "reads", ".fastq.gz"),
        ("a.tar.BZ2", "a", ".tar.bz2"),
        ("a.csv.xz", "a", ".csv.xz"),
        ("a.b.jsonl.zst", "a.b", ".jsonl.zst"),
        ("dump.2025.gz", "dump.2025", ".gz"),
        ("v1.2.csv", "v1.2", ".csv"),
        (".env", ".env", ""),
        (".env.zst", ".env", ".zst"),
        ("README", "README", ""),
        ("odd.", "odd.", ""),
    ],
)
def test_stem_and_extension(name, stem, extension):
    assert split_name(name) == (stem, extension)
