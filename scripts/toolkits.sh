# shellcheck shell=bash
# The toolkits of `dev test --toolkits`: NVIDIA's wheels, laid out as pip leaves them for users.

# The oldest and newest supported of CUDA 12 and 13. Then CUPTI alone: the oldest that can count,
# and the one that crashes with no driver.
# shellcheck disable=SC2034
toolkit_names=(12.4.1 12.9.1 13.0.0 13.5.1 12.6.2-cupti 13.2.1-cupti)

# fetch_toolkit NAME fills .deps/toolkits/NAME.
fetch_toolkit() {
  local folder=.deps/toolkits/$1 parts=cccl,cudart,cupti,curand,nvjitlink,nvrtc
  [[ ! -d $folder ]] || return 0
  case $1 in
    *-cupti) parts=cupti ;;
    12.*) parts+=,nvcc ;;
    *) parts+=,crt ;;
  esac
  say "fetching into $folder"
  rm -rf "$folder.new"
  pip_install --no-compile --only-binary=:all: --target "$folder.new" "cuda-toolkit[$parts]==${1%-*}"
  mv "$folder.new" "$folder"
}

# Sets `launcher` to a command under which this machine's own toolkits are empty folders. A header
# that gpukit fails to find in the wheels would otherwise come from there, through /usr/local/include.
# shellcheck disable=SC2034,SC2154,SC2016
hide_own_toolkits() {
  local folder folders=()
  for folder in "$toolkit" /usr/local/cuda* /opt/cuda; do
    [[ ! -f $folder/include/cuda.h || $folder == /usr ]] || folders+=("$(realpath "$folder")")
  done
  launcher=(unshare --map-root-user --mount sh -ec
    'while [ "$1" != -- ]; do mount -t tmpfs none "$1"; shift; done; shift; exec "$@"' - "${folders[@]}" --)
  "${launcher[@]}" sh -c '! echo "#include <cuda.h>" | c++ -E -x c++ -' >/dev/null 2>&1 && return
  launcher=()
  return 1
}
