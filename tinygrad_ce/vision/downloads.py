"""Downloads. A file appears only when it is complete and has its published checksum."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..files import write_whole


def download_file(path: Path, mirrors: Sequence[str], md5: str) -> None:
    """Fetch the file of this name from the first mirror that gives a correct copy in 3 tries."""
    import pooch

    path.parent.mkdir(parents=True, exist_ok=True)
    failures = []
    # Pooch makes files that only their owner can read, and a class may share one data folder.
    with tempfile.TemporaryDirectory() as folder:
        for mirror in mirrors:
            source = pooch.create(
                folder, mirror, registry={path.name: f"md5:{md5}"}, retry_if_failed=2
            )
            try:
                fetched = source.fetch(path.name, progressbar=True)
            except (OSError, ValueError) as error:  # a failed request, or a wrong checksum
                failures.append(f"\n  {mirror}{path.name}: {error}")
            else:
                write_whole(path, Path(fetched).read_bytes())
                return
    raise RuntimeError(
        f"Could not download {path.name}. Check your connection and try again, or copy the file "
        f"into {path.parent}. We tried three times:{''.join(failures)}"
    )
