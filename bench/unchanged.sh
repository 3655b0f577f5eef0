#!/usr/bin/env bash
# Times a delta run over an unchanged tree of 200,000 files beside find: unchanged.sh WORK
set -euo pipefail

work=$(realpath -m "${1:?usage: $0 WORK}")
cd "$(dirname "$0")"
millrace=${MILLRACE:-../target/release/millrace}

for folder in "$work"/tree/department-{1..20}/project-{1..100}; do
  [[ -d $folder ]] && continue
  mkdir -p "$folder"
  for file in "$folder"/document-{1..100}.txt; do echo "$file" >"$file"; done
done
run="'$millrace' run pipelines/pass.bpel '$work/tree' --delta --data '$work/data'"
hyperfine --shell=none --warmup 2 "find '$work/tree' -printf '%s %T@\n'" "$run"
