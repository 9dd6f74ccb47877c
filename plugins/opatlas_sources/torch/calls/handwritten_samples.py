"""Calls for operators that PyTorch ships no samples for, and whose arguments cannot be guessed."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

aten = torch.ops.aten


def _x(*shape: int) -> Any:
    return torch.rand(shape) + 0.5


def _q(*shape: int) -> Any:
    return torch.quantize_per_tensor(_x(*shape), 0.1, 0, torch.quint8)


def _i(*numbers: Any) -> Any:
    return torch.tensor(numbers)


def _int8(*shape: int) -> Any:
    return torch.ones(shape, dtype=torch.int8)


def _packed() -> Any:
    return pack_padded_sequence(_x(3, 2, 4), [3, 2])


def _recurrent() -> None:
    relu = torch.nn.RNN(4, 4, nonlinearity="relu")
    for layer in (torch.nn.RNN(4, 4), relu, torch.nn.GRU(4, 4), torch.nn.LSTM(4, 4)):
        layer(_x(3, 2, 4))
        layer(_packed())


def _scatter() -> None:
    for reduce in ("add", "multiply"):
        for source in (_x(2, 3), 2.5):
            _x(2, 3).scatter(1, _i([0, 1], [1, 2]), source, reduce=reduce)


def _compressed() -> None:
    rows, columns, csr = _i(0, 1, 2), _i(0, 1), torch.sparse_csr
    torch.sparse_compressed_tensor(rows, columns, _x(2), (2, 2), layout=csr)
    aten.sparse_compressed_tensor(rows, columns, _x(2), layout=csr)
    aten.sparse_bsr_tensor(rows, columns, _x(2, 2, 2))
    aten.sparse_bsc_tensor(rows, columns, _x(2, 2, 2))
    aten._convert_indices_from_csr_to_coo(rows, columns)
    aten._convert_indices_from_coo_to_csr(columns, 2)
    aten._sparse_csr_sum(_x(2, 2).to_sparse_csr(), [0], True)
    aten._sparse_csr_prod(_x(2, 2).to_sparse_csr(), [0], True)


def _coordinates() -> None:
    sparse = _x(2, 2).to_sparse()
    torch.smm(sparse, _x(2, 2))
    torch.sspaddmm(sparse, sparse, _x(2, 2))
    torch.sparse.softmax(sparse, 1)
    torch.sparse.log_softmax(sparse, 1)
    torch.sparse.spdiags(_x(2, 3), _i(0, 1), (3, 3))
    torch.sparse_coo_tensor(_i([1, 0]), _x(2), (2,)).coalesce()
    sparse.clone().sparse_resize_((3, 3), 2, 0)
    sparse.clone().sparse_resize_and_clear_((3, 3), 2, 0)


def _quantize() -> None:
    torch.quantize_per_tensor(_x(2, 3), 0.1, 0, torch.quint8)
    torch.quantize_per_tensor(_x(2, 3), torch.tensor(0.1), torch.tensor(0), torch.quint8)
    torch.quantize_per_tensor([_x(2, 3)], _x(1), _i(0), torch.quint8)
    torch.quantize_per_tensor_dynamic(_x(2, 3), torch.quint8, False)
    torch.quantize_per_channel(_x(2, 3), _x(2).double(), _i(0, 0), 0, torch.quint8)
    torch.quantized_batch_norm(_q(2, 2, 2, 2), _x(2), _x(2), _x(2), _x(2), 1e-5, 0.1, 0)
    on, zero_point = _i(1), torch.zeros(1, dtype=torch.int32)
    statistics = _x(1) - 2, _x(1), _x(1), zero_point
    torch.fused_moving_avg_obs_fake_quant(_x(2, 3), on, on, *statistics, 0.01, 0, 255, 0)


def _low_precision() -> None:
    aten._int_mm(_int8(32, 32), _int8(32, 32))
    aten._weight_int8pack_mm(_x(32, 32), _int8(32, 32), _x(32))
    weight = aten._convert_weight_to_int4pack_for_cpu(_int8(32, 32).int(), 2)
    aten._weight_int4pack_mm_for_cpu(_x(32, 32), weight, 32, _x(1, 32, 2))


def _affine_grid() -> None:
    grid = torch.nn.functional.affine_grid(_x(2, 2, 3), [2, 2, 3, 3], False)
    aten.affine_grid_generator_backward(grid, [2, 2, 3, 3], False)


def _amp() -> None:
    aten._amp_update_scale_(_x(1), _i(0).int(), torch.zeros(1), 2.0, 0.5, 10)


def recipes() -> dict[str, Callable[[], Any]]:
    """The handwritten calls. `--only` selects them by the words in their keys."""
    return {
        "rnn gru lstm": _recurrent,
        "pack pad sequence": lambda: pad_packed_sequence(_packed()),
        "scatter": _scatter,
        "sparse compressed convert": _compressed,
        "sparse smm sspaddmm spdiags coalesce indices": _coordinates,
        "quantize fused": _quantize,
        "int weight convert": _low_precision,
        "affine grid": _affine_grid,
        "amp": _amp,
        "grouped": lambda: aten._grouped_mm(_x(2, 16, 16), _x(2, 16, 16)),
        "cartesian": lambda: torch.cartesian_prod(_x(2), _x(3)),
        "orgqr": lambda: torch.orgqr(*torch.geqrf(_x(3, 3))),
        "float power": lambda: _x(2, 3).double().float_power_(_x(2, 3).double()).float_power_(3),
        "linalg cond": lambda: torch.linalg.cond(_x(3, 3), "fro"),
        "nuclear norm": lambda: aten.nuclear_norm(_x(2, 3, 3), [1, 2]),
        "glu": lambda: aten.glu_jvp(_x(2, 2), _x(2, 4), _x(2, 4), 1),
    }
