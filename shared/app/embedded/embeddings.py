"""`--embeddings`: a small sentence model that runs on this machine."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from langchain_core.embeddings import Embeddings

from ...kit.turn.text import encodable, one_line
from ..errors import WrongCall
from . import cache

PACKAGES = {"onnxruntime": "onnxruntime", "tokenizers": "tokenizers>=1,<2"}
MAX_TOKENS = 256  # the model reads no further than this
MAX_CHARACTERS = 10_000  # far more than those tokens cover


def chosen_embeddings(wanted: bool | None) -> Embeddings | None:
    """Off unless asked for: it needs a download, and makes indexing many times slower."""
    if not wanted:
        return None
    if not all(map(find_spec, PACKAGES)):
        packages = " ".join(f'"{package}"' for package in PACKAGES.values())
        raise WrongCall(f'--embeddings needs: "{sys.executable}" -m pip install {packages}')
    folder = cache.ensure_embedding_model(LocalEmbeddings)
    try:
        return LocalEmbeddings(folder)
    except Exception as error:
        raise WrongCall(
            f"The embedding model can't be loaded ({one_line(error)}). "
            f"Delete {folder}, and the next run downloads it again."
        ) from None


class LocalEmbeddings(Embeddings):
    def __init__(self, folder: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is on by default, from the import
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores that variable
        vocabulary, weights = (folder / name for name in cache.EMBEDDING_FILES)
        tokenizer = Tokenizer.from_file(vocabulary)
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # Idle threads would spin, and take the cores from a local chat model.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]  # one by one, so none needs padding

    def embed_query(self, text: str) -> list[float]:
        """The mean of the tokens' vectors, scaled to length 1."""
        tokens = self._tokenizer.encode(encodable(text[:MAX_CHARACTERS]))
        inputs = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        vector: list[float] = (mean / (mean @ mean) ** 0.5).tolist()
        return vector
