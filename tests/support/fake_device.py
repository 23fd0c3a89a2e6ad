"""A stand-in for an accelerator. Its tensors live on the CPU, say that they do not, and count what is sent to them."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device, is_cpu = DEVICE, False


class Copies(TorchFunctionMode):
    """While it is entered, ``count`` grows with each copy from the host, stated or implied by a mixed operation."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.tolist:
            return function(args[0].as_subclass(torch.Tensor))
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        is_sent = any(isinstance(leaf, torch.device) and leaf == DEVICE for leaf in leaves)
        if is_there := is_sent or any(isinstance(tensor, OnDevice) for tensor in tensors):
            self.count += sum(not isinstance(tensor, OnDevice) and tensor.dim() > 0 for tensor in tensors)
            self.count += function in (torch.tensor, torch.as_tensor) and not tensors
        args, kwargs = tree_map_only(torch.device, lambda device: torch.device("cpu"), (args, kwargs))
        result = function(*args, **kwargs)
        if function is torch.Tensor.cpu:
            return result.as_subclass(torch.Tensor)
        return tree_map_only(torch.Tensor, _moved, result) if is_there else result


def _moved(tensor):
    return tensor if isinstance(tensor, OnDevice) else tensor.as_subclass(OnDevice)


def moved(model):
    for module in model.modules():
        for tensors in (module._parameters, module._buffers):
            tensors.update({name: _moved(tensor.detach()) for name, tensor in tensors.items() if tensor is not None})
    return model
