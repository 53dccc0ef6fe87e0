//! llama.cpp on an NVIDIA GPU.

// llama-cpp-sys-2 asks for a static cuBLAS of 1 GB. The launcher gives it an empty one, and this links the shared
// library that ONNX Runtime loads anyway.
#[cfg(feature = "cuda")]
#[link(name = "cublas")]
unsafe extern "C" {}

/// llama.cpp runs on the CPU when CUDA does not start.
pub fn is_in_use() -> bool {
    // SAFETY: it takes nothing, and may be called at any time.
    cfg!(feature = "cuda") && unsafe { llama_cpp_sys_2::llama_supports_gpu_offload() }
}
