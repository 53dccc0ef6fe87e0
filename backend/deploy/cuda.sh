# shellcheck shell=bash
# The launcher's part that provides CUDA, all from conda-forge. docs/cuda.md describes it.

readonly CUDA=12.9
# conda-forge's ONNX Runtime does not declare the libraries that it links to. The headers and NVRTC are for burn, which
# compiles its kernels as it trains. The LLVM that burn links may need zstd.
readonly CUDA_RUNTIME=("onnxruntime-cpp=1.26.0=*cuda${CUDA/./}" libcublas libcufft libcudnn=9 cuda-cudart
  cuda-nvrtc cuda-cudart-dev_linux-64 cuda-crt-dev_linux-64 cuda-cccl_linux-64 zstd)
# nvcc takes no later GCC than 14.
readonly CUDA_TOOLKIT=("cuda-version=$CUDA" cuda-nvcc-impl cuda-cudart-static cuda-driver-dev libcublas-dev
  gxx_impl_linux-64=14 llvmdev=22 zlib zstd libxml2-devel)
readonly CUDA_TARGET=targets/x86_64-linux
# Machine code for Turing, Ampere and Ada, and code that the driver compiles for later GPUs.
readonly PORTABLE_GPUS='75-real;80'

# CONDA_OVERRIDE_CUDA stands in for the driver where a build has no GPU, as in Docker.
wants_cuda() { [[ ${WOLFCHECK_PROVIDER:-} != cpu ]] && { [[ -n ${CONDA_OVERRIDE_CUDA:-} ]] || nvidia-smi -L &>/dev/null; }; }

cuda_features() { if wants_cuda; then echo cuda-training,cuda-llm; fi; }

provide_cuda_runtime() {
  provide_packages onnxruntime-cuda "ONNX Runtime and the CUDA libraries (3 GB)" "${CUDA_RUNTIME[@]}" ||
    fail "The GPU's driver may be too old for CUDA $CUDA. To go without CUDA, set WOLFCHECK_PROVIDER=cpu."
}

# For the trainer and the embedded LLM. That folder holds only NVIDIA's libraries, so other programs keep their own.
use_cuda_runtime() {
  provide_cuda_runtime
  export CUDA_PATH=$tools/onnxruntime-cuda/$CUDA_TARGET
  export LD_LIBRARY_PATH=$CUDA_PATH/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# What the embedded LLM is compiled for: this machine's GPUs, unless the binary may leave it.
gpu_architectures() {
  local own=
  "$is_portable" || own=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    sed -n 's/^\([0-9]*\)\.\([0-9]\)$/\1\2-real/p' | sort -u | paste -sd ';') || true
  echo "${CUDAARCHS:-${own:-$PORTABLE_GPUS}}"
}

provide_cuda_toolkit() {
  local toolkit=$tools/cuda-toolkit bundle name cmake_cache
  provide_packages cuda-toolkit "the CUDA compiler and LLVM (3 GB)" "${CUDA_TOOLKIT[@]}"
  export CUDACXX=$toolkit/bin/nvcc CUDAHOSTCXX=$toolkit/bin/x86_64-conda-linux-gnu-c++ CUDA_LIBRARY_PATH=$toolkit
  export CUDARC_CUDA_VERSION=${CUDA/./0}0 XDG_DATA_HOME=$toolkit/share
  CMAKE_CUDA_ARCHITECTURES=$(gpu_architectures)
  export CMAKE_CUDA_ARCHITECTURES

  # burn downloads an LLVM from GitHub unless it finds one marked as installed here.
  bundle=$XDG_DATA_HOME/tracel/tracel-llvm-$(locked_version tracel-llvm-bundler)
  if [[ ! -e $bundle ]]; then
    mkdir -p "$(dirname "$bundle")"
    touch "$toolkit/.tracel-llvm-installed"
    ln --symbolic --force --no-dereference "$toolkit" "$bundle"
  fi
  # llama-cpp-sys-2 insists on static cuBLAS. These are empty, and wolfcheck-llama links the shared library.
  for name in "$toolkit/$CUDA_TARGET"/lib/libcublas{,Lt}_static.a; do
    [[ -e $name ]] || echo '!<arch>' >"$name"
  done
  # Its build script runs again when a GGML_ variable changes, but not when a CMAKE_ one does. CMake would then keep
  # the old value in its cache.
  export GGML_ARCHITECTURES=$CMAKE_CUDA_ARCHITECTURES
  for cmake_cache in "$CARGO_TARGET_DIR"/*/build/llama-cpp-sys-2-*/out/build/CMakeCache.txt; do
    grep --quiet --no-messages --line-regexp "GGML_ARCHITECTURES:[A-Z]*=$GGML_ARCHITECTURES" "$cmake_cache" ||
      ! grep --quiet --no-messages '^GGML_CUDA:BOOL=ON' "$cmake_cache" || rm -f "$cmake_cache"
  done
}

# Needs no GPU. It checks the launcher's own folder, a package, and an installed copy.
test_cuda_libraries() (
  check=$root/tests/cuda-libraries.sh scratch=$cache/cuda-libraries
  CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-$CUDA} use_cuda_runtime
  library=$tools/onnxruntime-cuda/lib/libonnxruntime.so
  say "Checking the CUDA libraries"
  trap 'rm -rf "$scratch"' EXIT
  rm -rf "$scratch"
  "$check" "$tools/onnxruntime-cuda" lib "$CUDA_TARGET/include" "$binaries/wolfcheck-full" --onnxruntime "$library"

  unset LD_LIBRARY_PATH WOLFCHECK_ONNXRUNTIME
  install_under "$scratch/installed" "$library"
  mkdir "$scratch/unpacked"
  write_package wolfcheck "$library" | tar --extract --strip-components 1 --directory "$scratch/unpacked"
  for prefix in "$scratch"/{installed,unpacked}; do
    "$check" "$prefix" lib/wolfcheck lib/wolfcheck/cuda/include "$prefix/bin/wolfcheck"
  done
)
