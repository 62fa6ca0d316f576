"""Starting a backbone from safetensors weights on the Hugging Face Hub."""

from pathlib import Path

from mmengine.model import update_init_info
from mmengine.registry import WEIGHT_INITIALIZERS
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from fgos.errors import FGOSError


@WEIGHT_INITIALIZERS.register_module()
class HubWeights:
    """An ``init_cfg`` that fills every tensor of a module, or fails.

    Args:
        name: a Hub repository with a ``model.safetensors``. The Hub's cache serves it offline.
        file: a local copy of that file, to use instead.
    """

    def __init__(self, name: str, file: str | None = None) -> None:
        self.name = name
        self.file = file

    def __call__(self, module: nn.Module) -> None:
        path = Path(self.file) if self.file else self._download()
        try:
            missing = module.load_state_dict(load_file(path), strict=False).missing_keys
        except (OSError, SafetensorError, RuntimeError) as error:
            raise FGOSError(f"{path} does not hold weights for this backbone: {error}") from error
        if missing:
            raise FGOSError(
                f"{path} lacks {len(missing)} tensors of this backbone, such as {missing[0]}. "
                "Use weights of the same architecture."
            )
        # MMEngine logs where each parameter came from.
        if hasattr(module, "_params_init_info"):
            update_init_info(module, f"HubWeights: {self.name}")

    def _download(self) -> Path:
        try:
            from huggingface_hub import hf_hub_download

            return Path(hf_hub_download(self.name, "model.safetensors"))
        except Exception as error:  # the client's errors have no common base
            raise FGOSError(
                f"Cannot fetch {self.name} from the Hugging Face Hub ({error}). Download its "
                "model.safetensors, and pass --cfg-options model.backbone.init_cfg.file=PATH."
            ) from error
