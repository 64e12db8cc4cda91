"""Files fetched once into the user's cache."""

import logging
import os
import sys
from pathlib import Path

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError


def cache_folder() -> Path:
    """Where downloads are kept: $MPCNN_CACHE, or the usual place on this system."""
    import pooch

    return Path(os.environ.get("MPCNN_CACHE") or pooch.os_cache("keras-mpcnn")).expanduser()


def download(url: str, sha256: str | None, name: str) -> Path:
    """The path of the file `name` in the cache. It is downloaded from `url` if it is not there.

    A partial download is never kept. Without a checksum, any complete download is accepted.
    """
    import pooch
    import requests

    target = cache_folder() / name

    if not target.exists():
        log.info(f"Downloading {url}")
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    downloader = pooch.HTTPDownloader(
        progressbar=is_watched and log.isEnabledFor(logging.INFO), chunk_size=1 << 16, timeout=30
    )
    by_hand = f"or fetch it another way and save it as {target}."
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", "with an error")
        raise InputError(f"{url}: the server answered {status}.\nTry later, {by_hand}") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise InputError(f"{url}: the download was cut off.\nTry again, {by_hand}") from error
    except requests.RequestException as error:
        raise InputError(
            f"{url}: the server could not be reached, or stopped answering.\n"
            f"Check that you are online, {by_hand}"
        ) from error
    except ValueError as error:
        raise InputError(
            f"{url}: the download does not match its checksum, and was not kept.\n"
            f"Try again, {by_hand}"
        ) from error
    except OSError as error:
        raise InputError(
            f"{target}: could not be written ({error.strerror or error}).\n"
            "Free some space, or set MPCNN_CACHE to another folder."
        ) from error
    return target
