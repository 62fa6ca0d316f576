#!/usr/bin/env bash
# Train in several processes: one for each GPU, or on CPUs.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 CONFIG PROCESSES [options of fgos train]" >&2; exit 2; }

exec "${PYTHON:-python}" -m torch.distributed.run --nproc-per-node "$2" \
    --nnodes "${NNODES:-1}" --node-rank "${NODE_RANK:-0}" \
    --master-addr "${MASTER_ADDR:-127.0.0.1}" --master-port "${PORT:-29500}" \
    "$(dirname "$0")/train.py" "$1" "${@:3}"
