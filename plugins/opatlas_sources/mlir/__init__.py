"""MLIR dialects, read from their TableGen files by `llvm-tblgen`."""
