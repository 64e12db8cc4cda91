"""Files fetched once into the user's cache."""

import logging
import os
from pathlib import Path

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.errors import InputError


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("MPCNN_CACHE") or pooch.os_cache("keras-mpcnn")).expanduser()


def download(url: str, sha256: str | None, name: str) -> Path:
    """The file `name` in the cache, fetched from `url` unless it is there with that checksum.

    It appears only when it is whole. With no checksum, any complete download is accepted.
    """
    import pooch
    import requests

    target = cache_folder() / name

    def fetch(url: str, draft: str, _: object) -> None:
        log.info(f"Downloading {url}")
        with requests.get(url, stream=True, timeout=30) as response, Path(draft).open("wb") as file:
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0))
            with progress(total=size or None, desc=target.name, unit="B", unit_scale=True) as bar:
                for chunk in response.iter_content(1 << 16):
                    bar.update(file.write(chunk))

    by_hand = f"or fetch it another way and save it as {target}."
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=fetch)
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
