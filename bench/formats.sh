#!/usr/bin/env bash
# Packs a folder in each format, and times Millrace beside bsdtar and 7-Zip on one core: formats.sh FOLDER WORK
set -euo pipefail

folder=$(realpath "${1:?usage: $0 FOLDER WORK}")
work=$(realpath -m "${2:?usage: $0 FOLDER WORK}")
cd "$(dirname "$0")"
millrace=${MILLRACE:-../target/release/millrace}

best_seconds() {
  local TIMEFORMAT=%R
  for _ in 1 2 3 4 5; do
    { time taskset --cpu-list 0 "$@" >/dev/null 2>&1; } 2>&1 || { echo "failed: $*" >&2 && exit 1; }
  done | sort --numeric-sort | sed -n 1p
}

mkdir -p "$work"
echo "| format | millrace | bsdtar | 7zz |"
for format in zip tar tar.gz tar.zst tar.bz2 tar.xz 7z; do
  archive=$work/$(basename "$folder").$format
  [[ -f $archive ]] || bsdtar --create --auto-compress --file "$archive" --directory "$folder" .
  ours=$(best_seconds "$millrace" run pipelines/pass.bpel "$archive" --fields Size)
  bsdtar=$(best_seconds bsdtar --extract --to-stdout --file "$archive")
  seven=-
  [[ $format == tar.zst ]] || seven=$(best_seconds 7zz t "$archive")
  echo "| $format | $ours | $bsdtar | $seven |"
done
