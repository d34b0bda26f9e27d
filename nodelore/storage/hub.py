"""Finding pretrained models: a folder, or a name on the Hugging Face hub."""

import hashlib
from pathlib import Path

from nodelore.errors import StageError
from nodelore.storage.formats import key_of

FILES = ["*.json", "*.jinja", "model*.safetensors"]  # never a pickle, never code


def local_folder(name: str, revision: str | None = None) -> Path | None:
    """Where the model is on this machine, if it is. Asks no server."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except HFValidationError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    return folder if (folder / "tokenizer.json").exists() and any(folder.glob("model*.safetensors")) else None


def fetch_model(name: str, revision: str | None = None) -> Path:
    """The model's folder, downloaded if need be."""
    if folder := local_folder(name, revision):
        return folder
    from huggingface_hub import is_offline_mode, snapshot_download
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    try:
        snapshot_download(name, revision=revision, allow_patterns=FILES, ignore_patterns=["onnx/*", "openvino/*"])
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise StageError(
            f"The model {name} is neither a folder nor a model that Hugging Face lets you read. "
            "Check its name, and set HF_TOKEN if it is private or gated."
        ) from error
    except Exception as error:
        cause = "HF_HUB_OFFLINE is set" if is_offline_mode() else f"its download failed ({type(error).__name__})"
        raise StageError(
            f"The model {name} is not on this machine, and {cause}. When online, fetch it with "
            f"`nodelore download {name}{f'@{revision}' if revision else ''}`, "
            "or all of a preset's models with `nodelore download --preset NAME`."
        ) from error
    if folder := local_folder(name, revision):
        return folder
    raise StageError(f"The model {name} lacks tokenizer.json or safetensors weights. Choose one that has both.")


def fetch_same(name: str, revision: str) -> Path:
    """The model's folder, if this machine has the revision that a stage's key names."""
    folder = fetch_model(name)
    if not Path(name).is_dir() and folder.name != revision:
        raise StageError(f"The machines have different revisions of {name}. Run `hf download {name}` on each.")
    return folder


def revision_of(name: str) -> str | None:
    """A hub model's commit, a folder's content hash, or None for a model that is not downloaded yet."""
    folder = local_folder(name)
    if folder is None or not Path(name).is_dir():
        return folder.name if folder else None
    digests = []
    for path in sorted(path for pattern in FILES for path in folder.rglob(pattern)):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return key_of(digests)
