//! The application: the settings, and every service that is built from them.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use once_cell::sync::OnceCell;
use wolfcheck_detectors::Detector;
use wolfcheck_evidence::{claims::ClaimFinder, google::Google};
use wolfcheck_experiments::ArtifactCache;
use wolfcheck_extract::{Allowed, Fetcher, SystemResolver};
use wolfcheck_hub::Hub;
use wolfcheck_models::{Precision, Provider, Runtime, encoder::Encoders};
use wolfcheck_store::Store;
use wolfcheck_training::Accelerator;

use crate::{
    Config, Program,
    config::{PrecisionChoice, ProviderChoice},
    runtime::block_on,
    services::{
        attacks::swaps::SwapChecker,
        detectors::{DetectorCache, DetectorStore, OpenDetector, live},
        fact_checks::Archive,
        llm::{self, ConfiguredLlm},
        storage::SharedArtifacts,
    },
};

const FETCH_DEADLINE: Duration = Duration::from_secs(15);
const IMPORT_DEADLINE: Duration = Duration::from_secs(600);

/// Each service is built once, on first use, so that a command opens only what it needs.
pub struct App {
    pub config: Config,
    pub program: Program,
    pub(crate) archive: Archive,
    pub(crate) swap_checker: SwapChecker,
    store: OnceCell<Store>,
    detector_store: OnceCell<Arc<DetectorStore>>,
    encoders: OnceCell<Arc<Encoders>>,
    detectors: OnceCell<DetectorCache>,
    fp32_detectors: OnceCell<DetectorCache>,
    fetcher: OnceCell<Fetcher>,
    llm: OnceCell<ConfiguredLlm>,
    claim_finder: OnceCell<ClaimFinder>,
    google: OnceCell<Google>,
}

impl App {
    pub fn new(config: Config, program: Program) -> Arc<Self> {
        Arc::new(Self {
            config,
            program,
            archive: Archive::default(),
            swap_checker: SwapChecker::default(),
            store: OnceCell::new(),
            detector_store: OnceCell::new(),
            encoders: OnceCell::new(),
            detectors: OnceCell::new(),
            fp32_detectors: OnceCell::new(),
            fetcher: OnceCell::new(),
            llm: OnceCell::new(),
            claim_finder: OnceCell::new(),
            google: OnceCell::new(),
        })
    }

    pub fn store(&self) -> Result<&Store> {
        self.store.get_or_try_init(|| block_on(Store::open(&self.config.location())))
    }

    /// The part of the bucket under `prefix`, where several machines share one.
    fn shared_artifacts(&self, prefix: &'static str) -> Result<Option<SharedArtifacts>> {
        let open = || Ok(SharedArtifacts { store: self.store()?.clone(), prefix });
        self.config.location().is_shared().then(open).transpose()
    }

    pub fn detector_store(&self) -> Result<&Arc<DetectorStore>> {
        self.detector_store.get_or_try_init(|| {
            Ok(Arc::new(DetectorStore::new(&self.config.data_dir, self.shared_artifacts("detectors")?)))
        })
    }

    pub fn study_artifacts(&self) -> Result<ArtifactCache> {
        let shared = self.shared_artifacts("studies")?;
        ArtifactCache::open(&self.config.data_dir, shared.map(|shared| Box::new(shared) as _))
    }

    pub fn hub(&self) -> Hub {
        Hub::new(self.config.hub_url.as_deref(), &self.config.cache_dir)
    }

    pub fn encoders(&self) -> Result<&Arc<Encoders>> {
        self.encoders.get_or_try_init(|| {
            let cpu = Runtime::load(&self.config.onnxruntime)?;
            let runtime = match self.config.provider {
                ProviderChoice::Cpu => cpu,
                ProviderChoice::Auto => cpu.on_gpu_if_possible(),
                ProviderChoice::Cuda => cpu.on(Provider::Cuda).map_err(|error| {
                    let advice = Runtime::advice_on(&error).unwrap_or("No NVIDIA GPU was found.".into());
                    error.context(format!("CUDA was asked for. {advice} Use --provider cpu to go without"))
                })?,
            };
            let batch_tokens = self.config.batch_tokens.unwrap_or(runtime.batch_tokens());
            Ok(Arc::new(Encoders::new(
                runtime.with_batch_tokens(batch_tokens),
                self.hub(),
                &self.config.cache_dir,
            )))
        })
    }

    pub fn provider(&self) -> Result<Provider> {
        Ok(self.encoders()?.runtime().provider())
    }

    /// Training follows inference to the GPU if this build can, and must if CUDA was asked for.
    pub fn accelerator(&self, inference: Provider) -> Result<Accelerator> {
        let is_possible = inference == Provider::Cuda && self.program.engines()?.training().is_cuda_built();
        let is_required = self.config.provider == ProviderChoice::Cuda;
        Ok(if is_possible || is_required { Accelerator::Cuda } else { Accelerator::Cpu })
    }

    pub fn detectors(&self) -> Result<&DetectorCache> {
        match self.config.precision {
            PrecisionChoice::Auto => {
                self.detectors.get_or_try_init(|| self.cache_of(Detector::open_quickest))
            }
            PrecisionChoice::Fp32 => self.fp32_detectors(),
        }
    }

    /// For studies, in which stored detectors and newly trained ones must be scored alike.
    pub fn fp32_detectors(&self) -> Result<&DetectorCache> {
        self.fp32_detectors.get_or_try_init(|| self.cache_of(Detector::open))
    }

    fn cache_of(&self, open: OpenDetector) -> Result<DetectorCache> {
        let (store, encoders) = (self.detector_store()?.clone(), self.encoders()?.clone());
        Ok(DetectorCache::new(store, encoders, open, self.config.max_tokens, live::stored(self)?.detector))
    }

    pub fn fetcher(&self) -> Result<&Fetcher> {
        self.fetcher.get_or_try_init(|| self.fetcher_of(self.config.max_document_bytes, FETCH_DEADLINE))
    }

    /// For a link to fact-checks, which may be a whole feed.
    pub fn import_fetcher(&self) -> Result<Fetcher> {
        self.fetcher_of(self.config.max_fact_check_bytes as usize, IMPORT_DEADLINE)
    }

    fn fetcher_of(&self, max_bytes: usize, deadline: Duration) -> Result<Fetcher> {
        Ok(Fetcher::new(
            Arc::new(SystemResolver),
            Allowed(self.config.fetch_allow.clone()),
            max_bytes,
            deadline,
        )?)
    }

    pub fn claim_finder(&self) -> Result<&ClaimFinder> {
        self.claim_finder.get_or_try_init(|| match self.config.precision {
            PrecisionChoice::Auto => ClaimFinder::open(self.encoders()?),
            PrecisionChoice::Fp32 => ClaimFinder::open_in(Precision::Fp32, self.encoders()?),
        })
    }

    /// Absent without a key.
    pub fn google(&self) -> Result<Option<&Google>> {
        let key = self.config.google_key.as_ref().filter(|key| !key.is_empty());
        key.map(|key| self.google.get_or_try_init(|| Google::new(&self.config.google_url, key.clone())))
            .transpose()
    }

    /// The first call must not come from an async task.
    pub fn llm(&self) -> Result<&ConfiguredLlm> {
        self.llm.get_or_try_init(|| llm::open_for_visitors(self))
    }
}
