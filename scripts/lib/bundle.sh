# shellcheck shell=bash
# What scripts/make-bundle packs, and how scripts/gpu-check fits it to the machine that it is on.

# The test programs that have tests for a GPU. Those that compile for longest are first.
gpu_test_programs=(nvcc_test python_test sent_problem_test cheats_test evaluator_test
  confined_device_test profiler_test reference_test)
# shellcheck disable=SC2034 # for the scripts that source this
gpu_check_targets=(warpmark "${gpu_test_programs[@]}" record-conformance
  estimate-trace estimate-measure estimate-count)

# Sets interpreter, torch_dir and cuda_home. PyTorch is not imported, which would take seconds.
find_host_tools() {
  interpreter=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)') || return
  torch_dir=$("$interpreter" -I -c \
    'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])') || return
  cuda_home=${CUDA_HOME:-/usr/local/cuda}
}

python_setting() { "$interpreter" -c "import sysconfig; print(sysconfig.get_config_var('$1'))"; }
torch_version() { "$interpreter" -I -c 'import importlib.metadata as m; print(m.version("torch"))'; }

# All that the programs must find the same where they run.
describe_host() {
  local cuda_version
  cuda_version=$(awk '$2 == "CUDA_VERSION" { print $3 }' "$cuda_home/include/cuda.h")
  echo "Python $(python_setting VERSION), PyTorch $(torch_version), CUDA $((cuda_version / 1000))"
}

# source_digest CHECKOUT: of all that goes into the programs.
source_digest() {
  (cd "$1" && find . \( -name 'build*' -o -name '.?*' -o -path ./problems \) -type d -prune -o \
    \( -name '*.cpp' -o -name '*.h' -o -name CMakeLists.txt \) -print0 |
    LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
}

# What compiler/toolchain.json.in has, for this machine's compiler.
write_toolchain() {
  local folder=$1 compiler
  compiler=$(command -v "${CXX:-g++}") || return
  "$interpreter" - >"$folder/share/warpmark/toolchain.json" \
    "$compiler" "$("$compiler" --version | grep -q clang && echo Clang || echo GNU)" \
    "$("$compiler" -dumpfullversion -dumpversion)" "$(command -v addr2line)" "$(torch_version)" \
    "$torch_dir/include" "$(python_setting INCLUDEPY)" "$(realpath "$cuda_home/include")" \
    "$folder/lib" "$(realpath "$cuda_home/lib64")" <<'PYTHON'
import json, sys
compiler, kind, version, addr2line, torch_version, torch, python, cuda, *libraries = sys.argv[1:]
print(json.dumps({
    "host_compiler": compiler, "host_compiler_version": f"{kind} {version}", "addr2line": addr2line,
    "libtorch_version": torch_version.partition("+")[0], "host_link_options": [],
    "libtorch_include_folders": [torch, f"{torch}/torch/csrc/api/include"],
    "python_include_folders": [python, torch], "cuda_include_folder": cuda,
    "library_folders": libraries}))
PYTHON
}

# unpack_bundle FILE FOLDER CHECKOUT: the programs look for this machine's libraries in FOLDER/host.
unpack_bundle() {
  local file=$1 folder=$2 checkout=$3 name target
  rm -rf "${folder:?}"/{bin,libexec,tests,bench,lib,host,share,CMakeCache.txt}
  mkdir -p "$folder"/{host,share/warpmark} && xz -T0 -dc "$file" | tar -x -C "$folder" || return
  if [ "$(cat "$folder/built-for.txt")" != "$(describe_host)" ]; then
    echo "the bundle is for $(cat "$folder/built-for.txt"), and this machine has $(describe_host)"
    return 1
  fi
  if [ "$(cat "$folder/built-from.txt")" != "$(source_digest "$checkout")" ]; then
    echo "the bundle was built from other sources than this checkout's; run scripts/make-bundle again"
    return 1
  fi
  ln -s "$torch_dir/lib" "$folder/host/torch"
  ln -s "$cuda_home/lib64" "$folder/host/cuda"
  ln -s "$(python_setting LIBDIR)" "$folder/host/python"
  while read -r name target; do
    ln -s "$checkout/$target" "$folder/share/warpmark/$name"
  done <"$folder/shared.txt"
  printf %s "$interpreter" >"$folder/share/warpmark/python-program"
  write_toolchain "$folder" && echo "unpacked programs for $(describe_host)"
}
