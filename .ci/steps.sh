# What .ci/run and .ci/full share. Sourced from the root of the repository.

# The reference answers must be there, and a test that lacks them fails instead of skipping.
[ -d ../shared/data ] || { echo "../shared/data is missing, and CI needs its answers" >&2; exit 1; }
export FRINGE_REQUIRE_DATA=1
times=

# step NAME COMMAND...
step() {
  name=$1 start=$(date +%s)
  shift
  echo "== $name"
  "$@"
  times="$times$(printf '\n%-10s %5d s' "$name" $(($(date +%s) - start)))"
}

print_times() {
  echo "== Passed on $(lscpu | sed -n 's/^Model name: *//p' | head -n 1), $(nproc) threads$times"
}

# The stored counts hold for one toolchain. There, a comparison that cannot be made is a failure.
counts() {
  if [ "$(g++ -dumpversion)" = 12 ] && grep -qw avx2 /proc/cpuinfo; then
    make counts
  else
    echo "NOT CHECKED: the stored instruction counts are for g++ 12 on x86-64 with AVX2"
  fi
}
