//! ONNX Runtime, and the choice of where it runs.

use std::{
    path::{Path, PathBuf},
    ptr, thread,
};

use anyhow::{Context, Error, Result, anyhow};
use ort::{
    AsPointer,
    environment::{Environment, GlobalThreadPoolOptions},
    ep,
    logging::LogLevel,
    memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType},
    session::{Session, builder::SessionBuilder},
    value::Tensor,
};
use parking_lot::Mutex;

use crate::{
    gpu,
    onnx::{FLOAT, Graph, ValueInfo},
};

/// 85 windows of the starters.
pub const CUDA_BATCH_TOKENS: usize = 16_384;
/// Of a short article. Enough of those fill a batch, and longer ones fill the next while it runs.
const TOKENS_A_TEXT: usize = 128;
pub(crate) const MOST_TEXTS_AT_ONCE: usize = 128;
/// Where windows run alone, more would only hold more memory.
const FEWEST_CHECKS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    Cpu,
    Cuda,
}

/// Of an encoder's matrix products.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    Fp32,
    Fp16,
    Int8,
}

/// The loaded library with a provider that is known to start.
#[derive(Clone)]
pub struct Runtime {
    environment: Environment,
    provider: Provider,
    batch_tokens: usize,
    unused_gpu: Option<String>,
    memory_limit: Option<usize>,
    profile: Option<PathBuf>,
}

pub(crate) fn texts_to_fill(batch_tokens: usize) -> usize {
    (batch_tokens / TOKENS_A_TEXT).clamp(1, MOST_TEXTS_AT_ONCE)
}

impl Runtime {
    /// Starts on the CPU. ONNX Runtime allows one environment in a process, so later calls share the first one's.
    pub fn load(library: &Path) -> Result<Self> {
        static ENVIRONMENT: Mutex<Option<Environment>> = Mutex::new(None);
        let environment = match &mut *ENVIRONMENT.lock() {
            Some(environment) => environment.clone(),
            none => none.insert(Self::start(library)?).clone(),
        };
        Ok(Self {
            environment,
            provider: Provider::Cpu,
            batch_tokens: 0,
            unused_gpu: None,
            memory_limit: None,
            profile: None,
        })
    }

    fn start(library: &Path) -> Result<Environment> {
        let builder = ort::init_from(library).map_err(|error| {
            anyhow!(
                "Could not load ONNX Runtime ({error}). Start Wolfcheck with ./run, which provides it, \
                 or give the path of libonnxruntime 1.24 or later with --onnxruntime"
            )
        })?;
        // One pool for all encoders, so that they do not compete for the cores.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let pool = GlobalThreadPoolOptions::default().with_intra_threads(cores)?.with_spin_control(false)?;
        let environment = builder.with_telemetry(false).with_global_thread_pool(pool).build()?;
        environment.set_log_level(LogLevel::Error);
        Ok(environment)
    }

    /// The same library on another provider, or the reason why that cannot start.
    pub fn on(&self, provider: Provider) -> Result<Self> {
        // One window already keeps the CPU's cores busy.
        let batch_tokens = if provider == Provider::Cuda { CUDA_BATCH_TOKENS } else { 0 };
        let runtime = Self { provider, batch_tokens, unused_gpu: None, ..self.clone() };
        runtime
            .probe()
            .map_err(|error| anyhow!("{}", gpu::gist(&format!("{error:#}"))))
            .with_context(|| format!("{} is not available", provider.to_string().to_uppercase()))?;
        Ok(runtime)
    }

    /// The smallest graph that needs the device, its matrix library, and a kernel of ONNX Runtime's own.
    fn probe(&self) -> Result<()> {
        let square = |name: &str| vec![ValueInfo::tensor(name, FLOAT, &["n", "n"])];
        let mut graph = Graph { inputs: square("x"), ..Graph::default() };
        let product = graph.add("MatMul", &["x", "x"], []);
        graph.outputs = square(&graph.add("Abs", &[&product], []));
        let mut session = self.open_bytes(&graph.into_model("probe"))?;
        session.run(ort::inputs![Tensor::from_array(([2_usize, 2], vec![1.0_f32; 4]))?])?;
        Ok(())
    }

    /// On CUDA if that starts. Otherwise it stays on the CPU, and warns if the machine has a GPU.
    pub fn on_gpu_if_possible(self) -> Self {
        self.on(Provider::Cuda).unwrap_or_else(|error| {
            let unused_gpu = Self::advice_on(&error);
            if let Some(advice) = &unused_gpu {
                tracing::warn!("The GPU is not in use. {advice} To go without it, use --provider cpu.");
            }
            Self { unused_gpu, ..self.clone() }
        })
    }

    /// The cause and the cure, if CUDA failed to start like this on a machine that has a GPU.
    pub fn advice_on(error: &Error) -> Option<String> {
        gpu::advice(&format!("{error:#}"))
    }

    /// The same, if [`Self::on_gpu_if_possible`] had to stay on the CPU.
    pub fn unused_gpu(&self) -> Option<&str> {
        self.unused_gpu.as_deref()
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// Lets windows share a batch of up to this many tokens. At 0, each runs alone.
    pub fn with_batch_tokens(self, batch_tokens: usize) -> Self {
        Self { batch_tokens, ..self }
    }

    pub fn batch_tokens(&self) -> usize {
        self.batch_tokens
    }

    /// How many checks one client must have running to keep the device busy.
    pub fn checks_at_once(&self) -> usize {
        texts_to_fill(self.batch_tokens).max(FEWEST_CHECKS_AT_ONCE)
    }

    /// Each session writes the time and provider of its operators into `folder`, when it closes.
    pub(crate) fn profiled_in(self, folder: &Path) -> Self {
        Self { profile: Some(folder.join("profile")), ..self }
    }

    /// Stands in for a small GPU. On the CPU, all sessions with a limit share the one that was set first.
    pub(crate) fn with_memory_limit(self, bytes: usize) -> Result<Self> {
        static HAS_ARENA: Mutex<bool> = Mutex::new(false);
        let mut has_arena = HAS_ARENA.lock();
        if self.provider == Provider::Cpu && !*has_arena {
            let memory =
                MemoryInfo::new(AllocationDevice::CPU, 0, AllocatorType::Arena, MemoryType::Default)?;
            let (api, mut arena) = (ort::api(), ptr::null_mut());
            // SAFETY: each pointer outlives its call, and ONNX Runtime copies the settings. -1 asks for a default.
            unsafe {
                ort::Error::result_from_status((api.CreateArenaCfg)(bytes, -1, -1, -1, &raw mut arena))?;
                let status =
                    (api.CreateAndRegisterAllocator)(self.environment.ptr().cast_mut(), memory.ptr(), arena);
                (api.ReleaseArenaCfg)(arena);
                ort::Error::result_from_status(status)?;
            }
            *has_arena = true;
        }
        Ok(Self { memory_limit: Some(bytes), ..self })
    }

    /// Pinned on CUDA, so that the GPU writes straight into buffers that its arena reuses.
    pub(crate) fn output_memory(&self) -> Result<MemoryInfo<'static>> {
        if self.provider == Provider::Cpu {
            return Ok(MemoryInfo::default());
        }
        Ok(MemoryInfo::new(AllocationDevice::CUDA_PINNED, 0, AllocatorType::Device, MemoryType::CPUOutput)?)
    }

    pub(crate) fn open(&self, graph: &Path) -> Result<Session> {
        self.commit(|builder| builder.commit_from_file(graph))
    }

    pub(crate) fn open_bytes(&self, graph: &[u8]) -> Result<Session> {
        self.commit(|builder| builder.commit_from_memory(graph))
    }

    /// The first session registers the operator's domain for the whole process, and fails if another does so meanwhile.
    fn commit(&self, open: impl FnOnce(&mut SessionBuilder) -> ort::Result<Session>) -> Result<Session> {
        static IS_REGISTERED: Mutex<bool> = Mutex::new(false);
        let first = Some(IS_REGISTERED.lock()).filter(|is_registered| !**is_registered);
        let session = open(&mut self.builder()?)?;
        if let Some(mut is_registered) = first {
            *is_registered = true;
        }
        Ok(session)
    }

    fn builder(&self) -> Result<SessionBuilder> {
        let provider = match self.provider {
            Provider::Cpu => ep::CPU::default().with_arena_allocator(true).build(),
            // TF32 would round products to 10 bits, and scores would drift from the CPU's.
            // The strict mode sums an fp16 norm's squares in fp32, where they cannot overflow.
            Provider::Cuda => {
                let cuda = ep::CUDA::default().with_tf32(false).with_skip_layer_norm_strict_mode(true);
                self.memory_limit.into_iter().fold(cuda, ep::CUDA::with_memory_limit).build()
            }
        };
        // Without `error_on_failure`, ort falls back to the CPU and says nothing.
        let mut builder =
            Session::builder(&self.environment)?.with_execution_providers([provider.error_on_failure()]);
        if self.memory_limit.is_some() {
            builder = builder.and_then(SessionBuilder::with_env_allocators);
        }
        if let Some(prefix) = &self.profile {
            builder = builder.map_err(|error| anyhow!("{error}"))?.with_profiling(prefix);
        }
        let operators = crate::operator::domain()?;
        builder
            .map_err(|error| anyhow!("{error}"))?
            .with_operators(operators)
            .map_err(|error| anyhow!("{error}"))
    }
}
