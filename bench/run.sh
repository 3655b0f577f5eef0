#!/usr/bin/env bash
# Runs one workload on the release build: run.sh WORKLOAD IN OUT [OPTION...]
# Or serves W4: run.sh orders DATA PORT [OPTION...]
# OUT is a folder. MILLRACE names another binary.
set -euo pipefail

if [ $# -lt 3 ]; then
  echo "usage: $0 records|archives|xml IN OUT [OPTION...], or $0 orders DATA PORT [OPTION...]" >&2
  exit 2
fi
workload=$1 input=$2 output=$3
shift 3
case $0 in */*) bench=${0%/*} ;; *) bench=. ;; esac
millrace=${MILLRACE:-$bench/../target/release/millrace}
if [ "$workload" = orders ]; then
  exec "$millrace" serve --config "$bench/orders" --data "$input" --listen "127.0.0.1:$output" "$@"
fi
[ -d "$output" ] || mkdir -p "$output"

case $workload in
  records)
    exec "$millrace" run "$bench/pipelines/records.bpel" --records "$input" -o "$output/out.jsonl" "$@"
    ;;
  archives)
    exec "$millrace" run "$bench/../examples/extract.bpel" "$input" --exclude '*.log' --fields Title,Text \
      -o "$output/out.jsonl" "$@"
    ;;
  xml)
    exec "$millrace" run "$bench/pipelines/xml.bpel" "$input" --fields Title,Price,Warehouses,Praise \
      -o "$output/out.jsonl" "$@"
    ;;
  *)
    echo "Millrace has no pipeline for the workload '$workload'; choose records, archives, xml or orders" >&2
    exit 2
    ;;
esac
