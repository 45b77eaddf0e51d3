#!/usr/bin/env bash
# Runs an experiment's shards as a Slurm job array, waits, and merges the shards into OUT/merged.
# Run it again to resume the shards that failed or were cancelled. The nodes need routebench on PATH,
# and this folder and OUT on a shared file system. Keys travel in the environment, never in the job script.
set -euo pipefail

usage() {
  echo "usage: slurm.sh OUT SHARDS [SBATCH OPTION...] -- [OPTION OF routebench run...]" >&2
  exit 2
}

[[ $# -ge 2 && $2 =~ ^[1-9][0-9]*$ ]] || usage
out=$1 shards=$2 sbatch_options=() run=() budget=() showing=()
shift 2
while [[ $# -gt 0 && $1 != -- ]]; do sbatch_options+=("$1") && shift; done
shift || true
while [[ $# -gt 0 ]]; do
  case $1 in
    --max-tokens | --max-cost) budget+=("$1" "${2?needs a value}") && shift ;;
    --gate | --format | --per) showing+=("$1" "${2?needs a value}") && shift ;;
    --max-tokens=* | --max-cost=*) budget+=("$1") ;;
    --gate=* | --format=* | --per=*) showing+=("$1") ;;
    *) run+=("$1") ;;
  esac
  shift
done

# Prints nothing for a shard that has not begun.
status_of() {
  routebench report "$out/shard-$1" --format json 2>/dev/null | sed -n 's/^  "status": "\(.*\)",$/\1/p'
}

# This script is also the job script.
if [[ ${sbatch_options[0]-} == --as-task ]]; then
  shard=$SLURM_ARRAY_TASK_ID
  echo "Shard $shard of $shards is on $SLURMD_NODENAME."
  [[ -z $(status_of "$shard") ]] || exec routebench resume "$out/shard-$shard" "${budget[@]}"
  exec routebench run "${run[@]}" "${budget[@]}" --shard "$shard/$shards" --out "$out/shard-$shard"
fi

# sbatch can report success for a cancelled task, so each shard's own journal is asked.
unfinished() {
  for shard in $(seq "$shards"); do
    [[ $(status_of "$shard") == complete ]] || echo "$shard"
  done | paste -sd, -
}

pending=$(unfinished)
if [[ -n $pending ]]; then
  routebench run "${run[@]}" "${budget[@]}" --shard "$shards/$shards" --dry-run >/dev/null
  mkdir -p "$out"
  # Keeps the logs out of the seed where OUT lies inside the corpus.
  touch "$out/.routebench"
  echo "Submitting shards $pending. Each gets its share of the budget." >&2
  sbatch --job-name=routebench --output="$out/shard-%a.log" --open-mode=append "${sbatch_options[@]}" \
    --wait --array="$pending" "$0" "$out" "$shards" --as-task -- "${run[@]}" "${budget[@]}" >&2 || true
  pending=$(unfinished)
fi
[[ -z $pending ]] || echo "Shards $pending are unfinished; their logs are in $out. Run this again to resume them." >&2

begun=()
for shard in $(seq "$shards"); do
  [[ -z $(status_of "$shard") ]] || begun+=("$out/shard-$shard")
done
[[ ${#begun[@]} -gt 0 ]] || exit 4
# It holds nothing that the shards do not.
rm -rf "${out:?}/merged"
exec routebench merge "${begun[@]}" --out "$out/merged" "${showing[@]}"
