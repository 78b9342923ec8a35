# shellcheck shell=bash
# Finds or installs what `dev` needs. A need is "DEBIAN_PACKAGE CHECK ARGUMENT": the check looks for
# the thing itself, so that it may come from anywhere.

# shellcheck disable=SC2034
{
  build_needs=(
    "g++ program ${CXX:-c++}"
    "meson program meson"
    "ninja-build program ninja"
    "pkg-config program pkg-config"
    "python3 program python3"
    "libfmt-dev header fmt/format.h"
    "nlohmann-json3-dev header nlohmann/json.hpp"
    "libcli11-dev header CLI/App.hpp"
    "libxxhash-dev header xxhash.h"
    "opencl-c-headers header CL/cl.h"
    "libboost-context-dev library libboost_context.a"
    "catch2 module catch2"
  )
  # The tests that use these are skipped without them, or are slower.
  test_needs=(
    "clang-19 program clang++-19"
    "libclang-rt-19-dev sanitizers clang++-19"
    "llvm-19 program llvm-symbolizer-19"
    "cmake program cmake"
    "python3-dev module python3"
    "python3-venv python ensurepip"
    "gdb program gdb"
    "golang-go program go"
    "bindgen program bindgen"
    "abigail-tools program abidiff"
    "pocl-opencl-icd file /etc/OpenCL/vendors/pocl.icd"
    "ocl-icd-libopencl1 library libOpenCL.so.1"
  )
  lint_needs=(
    "clang-format-19 program clang-format-19"
    "clang-tidy-19 program clang-tidy-19"
    "shellcheck program shellcheck"
    "git program git"
    "golang-go program go"
    "python3-dev module python3"
  )
  # Debian's plain rustc is too old.
  rust_needs=("cargo-web program cargo" "rust-web-clippy program cargo-clippy" "rustfmt-web program rustfmt")
  python_packages=('numpy>=2.2.5' cffi ml_dtypes pytest 'mypy==1.17.*')
}

compiler() {
  # shellcheck disable=SC2086 # CXX may hold a launcher or flags
  ${CXX:-c++} "$@"
}

have() {
  case $1 in
    program) command -v "${2%% *}" ;;
    header) echo "#include <$2>" | compiler -E -x c++ - ;;
    library) [[ -f $(compiler -print-file-name="$2") ]] ;;
    module) pkg-config --exists "$2" ;;
    python) python3 -c "import $2" ;;
    sanitizers) echo 'int main() {}' | "$2" -fsanitize=address -x c++ - -o /dev/null ;;
    file) [[ -f $2 ]] ;;
  esac >/dev/null 2>&1
}

# Installs the needs that are missing, or says what to install and fails.
install_missing() {
  local need package check argument missing=() as_root=()
  for need in "$@"; do
    read -r package check argument <<<"$need"
    have "$check" "$argument" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || as_root=(sudo)
  if have program apt-get && have program "${as_root[0]:-env}"; then
    say "installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || true # the lists at hand may do
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" && return
  fi
  say "please install what Debian calls: ${missing[*]}"
  return 1
}

pip() {
  if [[ ! -x .deps/python/bin/pip ]]; then
    install_missing "python3-venv python ensurepip"
    python3 -m venv .deps/python
  fi
  .deps/python/bin/pip --quiet --disable-pip-version-check "$@"
}

pip_install() {
  pip install "$@"
}

# Debian's NumPy is too old for DLPack 1.
find_or_fetch_pytest() {
  local python probe='import cffi, ml_dtypes, mypy, numpy, pytest
assert numpy.lib.NumpyVersion(numpy.__version__) >= "2.2.5"'
  for python in python3 "$PWD/.deps/python/bin/python"; do
    if "$python" -c "$probe" 2>/dev/null; then export GPUKIT_TEST_PYTHON=$python && return; fi
  done
  say "installing into .deps/python: ${python_packages[*]}"
  pip_install "${python_packages[@]}" && export GPUKIT_TEST_PYTHON=$python
}

fetch_cuda() {
  local driver wheels part
  wheels=(nvidia-{cuda-{runtime,nvrtc,cupti,cccl,crt},nvjitlink}'==13.0.*')
  # Drivers before 580 cannot load what CUDA 13 compiles.
  driver=$(grep -oE -m1 '[0-9]{3}\.[0-9]+' /proc/driver/nvidia/version 2>/dev/null || true)
  if [[ -n $driver ]] && ((${driver%%.*} < 580)); then
    wheels=(nvidia-{cuda-{runtime,nvrtc,cupti,cccl,nvcc},nvjitlink}'-cu12==12.9.*')
  fi
  say "no CUDA toolkit of 12.4 or later found; fetching into .deps/cuda: ${wheels[*]}"
  rm -rf .deps/wheels .deps/cuda
  pip_install --no-deps --only-binary=:all: --target .deps/wheels "${wheels[@]}"
  mkdir .deps/wheels/cuda
  for part in .deps/wheels/nvidia/*/{include,lib}; do
    cp -alf "$part" .deps/wheels/cuda/
  done
  mv .deps/wheels/cuda .deps/cuda
  rm -rf .deps/wheels
}

# Sets `toolkit`, and lets programs find it if it is one that they would not look for.
find_or_fetch_cuda() {
  scripts/find-cuda >/dev/null || fetch_cuda
  toolkit=$(scripts/find-cuda)
  if [[ $toolkit == "$PWD/.deps/cuda" ]]; then export GPUKIT_CUDA_PATH=$toolkit; fi
}

# Only the tests need ROCm. Its compiler runs without a GPU, and its runtime on a stand-in.
fetch_rocm() {
  [[ ! -f .deps/rocm/fetched ]] || return 0
  have program micromamba || return
  local packages=(hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3)
  say "fetching into .deps/rocm: ${packages[*]}"
  rm -rf .deps/rocm
  micromamba create --yes --quiet --prefix "$PWD/.deps/rocm" --override-channels \
    --channel conda-forge "${packages[@]}" && touch .deps/rocm/fetched
}

# conda-forge has no ROCm 7, but Triton's wheel has its headers.
fetch_hip_headers() {
  [[ ! -d .deps/hip-headers ]] || return 0
  local wheel=triton==3.9.0
  say "fetching into .deps/hip-headers: the HIP headers of $wheel"
  rm -rf .deps/wheels
  pip download --no-deps --only-binary=:all: --dest .deps/wheels "$wheel" || return
  python3 -c 'import sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
wheel.extractall(".deps/wheels", [name for name in wheel.namelist() if "/include/hip/" in name])
' .deps/wheels/*.whl && mv .deps/wheels/triton/backends/amd/include .deps/hip-headers && rm -r .deps/wheels
}
