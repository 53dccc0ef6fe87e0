#!/usr/bin/env bash
# Checks that a prefix holds all that CUDA loads, but for glibc and the driver. It needs no GPU.
# Arguments: the prefix, its folders of libraries and of headers, and the command that starts Wolfcheck.
set -euo pipefail

prefix=$(readlink -f "$1")
libraries=$prefix/$2 headers=$prefix/$3
shift 3
readonly OF_THE_MACHINE='^(lib(c|m|dl|rt|pthread)|libcuda)\.so'
# cuDNN opens its parts and NVRTC by name when it first needs them, and so do NVRTC and burn.
readonly OPENED_LATER=(libcudnn_{graph,ops,cnn,adv,heuristic,engines_precompiled,engines_runtime_compiled}.so.9
  libnvrtc.so.12 libnvrtc-builtins.so.12.9)
# What burn's kernels include.
readonly HEADERS=(cuda_runtime.h cuda_fp16.h cuda_bf16.h mma.h crt/mma.h cooperative_groups.h nv/target)

fail() { printf 'error: in %s, %s\n' "$prefix" "$*" >&2; exit 1; }
is_inside() { [[ $(readlink -e "$1") == "$prefix"/* ]]; }

for name in libonnxruntime{,_providers_shared,_providers_cuda}.so "${OPENED_LATER[@]}"; do
  is_inside "$libraries/$name" || fail "$name is missing"
  needs=$(env -u LD_LIBRARY_PATH ldd "$libraries/$name")
  while read -r needed _ path; do
    [[ $needed =~ $OF_THE_MACHINE ]] || is_inside "${path% (0x*}" || fail "$name needs $needed: $path"
  done < <(grep ' => ' <<<"$needs")
done
for library in "$libraries"/*.so*; do is_inside "$library" || fail "$library is a link that leads nowhere"; done
for name in "${HEADERS[@]}"; do is_inside "$headers/$name" || fail "the header $name is missing"; done

# Only CUDA itself, once it has loaded, can say that there is no driver (35) or no device (100).
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
said=$(CUDA_VISIBLE_DEVICES=-1 "$@" check - --provider cuda --data-dir "$scratch" 2>&1 <<<"Rain is due.") || true
[[ $said =~ CUDA\ failure\ (35|100): ]] || fail "Wolfcheck did not get as far as the driver: $said"
echo "CUDA's libraries load from $prefix" >&2
