"""Where the benchmarks' files are: under $MPCNN_DATA, in the cache, or at a pinned address."""

import gzip
import hashlib
import os
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

from keras_mpcnn._utils.atomic import replacing
from keras_mpcnn.data.downloads import cache_folder, download
from keras_mpcnn.data.files import DAMAGED_ARCHIVE
from keras_mpcnn.errors import InputError


@dataclass(frozen=True)
class Origin:
    """The address of a file or of an archive that holds it, and the checksum of the file itself."""

    url: str
    sha256: str | None


_GITHUB = "https://raw.githubusercontent.com"
_CASTOR = f"{_GITHUB}/castorini/data/056cbbcbf997cc0b35032430110c5e5e5525700a"
_MSR = f"{_GITHUB}/wasiahmad/paraphrase_identification/88b208d0d094ab945d2401d9393531be1fec0076"
_STSB = f"{_GITHUB}/sudha93/semanticTextualSimilarity/f1ecd82418d9b84e48baef14d499d0fc23430360"
_WIKIQA = f"{_GITHUB}/JasonRui/WikiQA-LSTM-Keras/0d6a84041d906458d48e4504a264d1c19d11a054"
_SNLI = f"{_GITHUB}/uclnlp/adversarial-nli/7222b0fd2989fff237520c401d00249262f750dc"

ORIGINS = {
    "sick/SICK_train.txt": Origin(
        f"{_CASTOR}/sick/SICK_train.txt",
        "266cf8047149bd1d68138dd30439f3122bff30069740ac6705bb6197d9f1b48e",
    ),
    "sick/SICK_trial.txt": Origin(
        f"{_CASTOR}/sick/SICK_trial.txt",
        "5a88cfb62f8c6bd2a3cce0f2421ba2cb8c2be5ab4a800f6f01e2c64aafb7db56",
    ),
    "sick/SICK_test_annotated.txt": Origin(
        f"{_CASTOR}/sick/SICK_test_annotated.txt",
        "2b8aa806658d6fc23c6824c83776c2d4fee7556000817b5ec0f982861413b7d0",
    ),
    "msrvid/train/STS.input.MSRvid.txt": Origin(
        f"{_MSR}/dataset/msr-video-paraphrase-corpus/train.tgz",
        "06e8689cf0eba38a45475021bd50be3d06c543304533eeac526f9b58ce91fc29",
    ),
    "msrvid/train/STS.gs.MSRvid.txt": Origin(
        f"{_MSR}/dataset/msr-video-paraphrase-corpus/train.tgz",
        "00d4118c99db24ec70d84c61aefdd0b7c91a7961ddab0cecdbde3d48d6a750a6",
    ),
    "msrvid/test-gold/STS.input.MSRvid.txt": Origin(
        f"{_MSR}/dataset/msr-video-paraphrase-corpus/test-gold.tgz",
        "476d14034a241f71b832e4ae557dd6cdbe265b57c915570a2583f93b4456948d",
    ),
    "msrvid/test-gold/STS.gs.MSRvid.txt": Origin(
        f"{_MSR}/dataset/msr-video-paraphrase-corpus/test-gold.tgz",
        "9c6096c6bcfb0144c8bbddb00900ca9198c88498630cd0c8f08d18365f1d7150",
    ),
    "stsb/sts-train.csv": Origin(
        f"{_STSB}/stsbenchmark/sts-train.csv",
        "fbe68f39a712ff9e80d48906d62547bde42a8154a37dfb5ad78002f29a810fb3",
    ),
    "stsb/sts-dev.csv": Origin(
        f"{_STSB}/stsbenchmark/sts-dev.csv",
        "5d7e944d8b02734b07bfdb5df67db3420c64bed153fcaa1ba47ad03480cf4234",
    ),
    "stsb/sts-test.csv": Origin(
        f"{_STSB}/stsbenchmark/sts-test.csv",
        "affe45928a66ee5a708531233c95b7dacbbdc57f974f002a3d32ea0180cf816a",
    ),
    "trecqa/TRAIN.xml": Origin(
        f"{_CASTOR}/TrecQA/data/TRAIN.xml",
        "8c36007a23b754807344f08b52bc1baeaa6fa5dc85b8ad49f340cc8acc438b66",
    ),
    "trecqa/DEV.xml": Origin(
        f"{_CASTOR}/TrecQA/data/DEV.xml",
        "87f6ed5818fcb885dc8e8206c83cce658d7187118d1e093d841629a08d9291bc",
    ),
    "trecqa/TEST.xml": Origin(
        f"{_CASTOR}/TrecQA/data/TEST.xml",
        "fb96ee795015c98299fe78f1e697eb9e74789b1db6b1bbc0203416dedc0c467f",
    ),
    "wikiqa/WikiQA-train.tsv": Origin(
        f"{_WIKIQA}/WikiQACorpus/WikiQA-train.tsv",
        "baf373f4c1003e3d383e1217a3fa76ee248e1f0a1b70e23359e619b9b1389999",
    ),
    "wikiqa/WikiQA-dev.tsv": Origin(
        f"{_WIKIQA}/WikiQACorpus/WikiQA-dev.tsv",
        "c44fb3a52182b95f0c48e49ae1f63b6159047cb5812e514d19ae6f069d09297a",
    ),
    "wikiqa/WikiQA-test.tsv": Origin(
        f"{_WIKIQA}/WikiQACorpus/WikiQA-test.tsv",
        "c035f0db5685dcfe1b2f256ff204528752a1e06f6d1bcae9a1aefac05079b24c",
    ),
    "msrp/msr_paraphrase_train.txt": Origin(
        f"{_MSR}/dataset/msr-paraphrase-corpus/msr_paraphrase_train.txt",
        "61a88818ec384d8465297dda1883b469f1b22d442ab90183d13e06233b180591",
    ),
    "msrp/msr_paraphrase_test.txt": Origin(
        f"{_MSR}/dataset/msr-paraphrase-corpus/msr_paraphrase_test.txt",
        "0360d0d3427a0ae14882e2b3a799df0fab6cb5203d5e8ee481949283da62acb6",
    ),
    "snli/snli_1.0_dev.jsonl": Origin(
        f"{_SNLI}/data/snli/snli_1.0_dev.jsonl.gz",
        "9c03faff70182ef086ebfeed2cffbabb5fcc6a84a8b3314decbbb5b01f07f4bf",
    ),
    "snli/snli_1.0_test.jsonl": Origin(
        f"{_SNLI}/data/snli/snli_1.0_test.jsonl.gz",
        "1147550151ca8b16ddb31d8dc0e739a670a65f7c3e64aac5951eaeff103fb220",
    ),
    "snli/snli_1.0_train.jsonl": Origin(
        "https://nlp.stanford.edu/projects/snli/snli_1.0.zip", None
    ),
}


def local_copy(name: str) -> Path | None:
    """The file or folder `name` under $MPCNN_DATA, if it is there."""
    folder = os.environ.get("MPCNN_DATA")
    return path if folder and (path := Path(folder, name).expanduser()).exists() else None


def benchmark_file(name: str) -> Path:
    if path := local_copy(name):
        return path
    origin = ORIGINS[name]
    try:
        if origin.url.endswith((".gz", ".tgz", ".zip")):
            return _from_archive(origin, name)
        return download(origin.url, origin.sha256, name)
    except InputError as error:
        raise InputError(f"{error}\nOr set MPCNN_DATA to a folder that holds {name}.") from error


def _from_archive(origin: Origin, name: str) -> Path:
    target = cache_folder() / name
    if target.is_file() and _is_intact(target, origin.sha256):
        return target
    benchmark = PurePosixPath(name).parts[0]
    archive = download(origin.url, None, f"{benchmark}/{PurePosixPath(origin.url).name}")
    # pooch's unpackers write to the paths that an archive names, and check no member's checksum.
    # Here only we name the file that is written, so no path can lead anywhere else.
    with replacing(target) as draft, draft.open("wb") as file:
        try:
            with _open_member(archive, target.name) as member:
                shutil.copyfileobj(member, file)
            file.flush()
            is_intact = _is_intact(draft, origin.sha256)
        except (*DAMAGED_ARCHIVE, tarfile.TarError, KeyError) as error:
            if getattr(error, "errno", None):  # the disk's fault, not the archive's
                raise
            is_intact = False
        if not is_intact:
            archive.unlink()
            raise InputError(
                f"{origin.url}: the download does not hold an intact {target.name}, and was not "
                "kept.\nTry again."
            )
    return target


@contextmanager
def _open_member(archive: Path, name: str) -> Iterator[IO[bytes]]:
    if archive.suffix == ".gz":
        with gzip.open(archive) as file:
            yield cast(IO[bytes], file)
    elif archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            paths = {PurePosixPath(path).name: path for path in zipped.namelist()}
            yield zipped.open(paths[name])
    else:
        with tarfile.open(archive) as tar:
            files = {PurePosixPath(file.name).name: file for file in tar if file.isfile()}
            yield cast(IO[bytes], tar.extractfile(files[name]))


def _is_intact(path: Path, sha256: str | None) -> bool:
    with path.open("rb") as file:
        return sha256 is None or hashlib.file_digest(file, "sha256").hexdigest() == sha256
