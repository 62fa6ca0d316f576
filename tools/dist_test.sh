#!/usr/bin/env bash
# Test in several processes: one for each GPU, or on CPUs.
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 CONFIG CHECKPOINT PROCESSES [options of fgos test]" >&2; exit 2; }

exec "${PYTHON:-python}" -m torch.distributed.run --nproc-per-node "$3" \
    --nnodes "${NNODES:-1}" --node-rank "${NODE_RANK:-0}" \
    --master-addr "${MASTER_ADDR:-127.0.0.1}" --master-port "${PORT:-29500}" \
    "$(dirname "$0")/test.py" "$1" "$2" "${@:4}"
