//! Runs all layers on a window, with its tokens shared out among threads.

use std::{
    sync::{
        Mutex, RwLock,
        atomic::{
            AtomicUsize,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
    thread,
};

use crate::{
    InstructionSet, Shape, WrongSize,
    block::{Projections, Scratch, Stage},
    weights,
};

/// A larger block would push its own sums out of the cache, and a smaller one mostly waits for the weights.
const MOST_TOKENS_A_BLOCK: usize = 96;
const FEWEST_TOKENS_A_BLOCK: usize = 8;
const UNPOISONED: &str = "a panic ends the run";

/// A pool of threads.
pub trait Threads {
    fn count(&self) -> usize;

    /// Calls `task` once with each number below `tasks`, and returns when all calls have.
    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync));
}

/// Keeps its working memory from one window to the next.
pub struct Stack {
    shape: Shape,
    set: InstructionSet,
    /// For each block of tokens. One layer's are read while the next one's are written.
    projections: Vec<[RwLock<Projections>; 2]>,
    /// For each thread.
    scratch: Vec<Mutex<Scratch>>,
}

impl Stack {
    /// `None` if the shape or the processor does not allow it.
    pub fn new(shape: Shape, set: InstructionSet) -> Option<Self> {
        let is_possible = shape.is_supported() && InstructionSet::available().contains(&set);
        is_possible.then_some(Self { shape, set, projections: Vec::new(), scratch: Vec::new() })
    }

    /// Turns a window's embeddings into its states. `weights` is what [`crate::quantize`] gave for each layer.
    pub fn run(
        &mut self,
        weights: &[i32],
        states: &mut [f32],
        threads: &dyn Threads,
    ) -> Result<(), WrongSize> {
        let Self { shape: shape @ Shape { width, .. }, set, .. } = *self;
        let (layers, tokens) = (weights::read(weights, shape, set)?, states.len() / width);
        if tokens == 0 || !states.len().is_multiple_of(width) {
            return Err(WrongSize);
        }
        let count = tokens.div_ceil(MOST_TOKENS_A_BLOCK).next_multiple_of(threads.count());
        let size =
            tokens.div_ceil(count).max(FEWEST_TOKENS_A_BLOCK).next_multiple_of(crate::product::ROW_MULTIPLE);
        let parts: Vec<_> = states.chunks_mut(size * width).map(Mutex::new).collect();
        let (count, workers) = (parts.len(), threads.count().min(parts.len()));
        self.projections.resize_with(self.projections.len().max(count), Default::default);
        self.scratch.resize_with(self.scratch.len().max(workers), Default::default);
        let (projections, scratch) = (&self.projections[..count], &self.scratch);

        let run = |stage: usize, block: usize, scratch: &mut Scratch| {
            let earlier = projections.iter().filter(|_| stage > 0);
            let earlier: Vec<_> =
                earlier.map(|both| both[(stage + 1) % 2].read().expect(UNPOISONED)).collect();
            let window: Vec<_> = earlier.iter().flat_map(|each| each.tokens(width)).collect();
            let own = block * size..tokens.min((block + 1) * size);
            let mut next = projections[block][stage % 2].write().expect(UNPOISONED);
            set.run(Stage {
                shape,
                states: &mut parts[block].lock().expect(UNPOISONED),
                scratch,
                finish: stage.checked_sub(1).map(|layer| (&layers[layer], &window[own], &window[..])),
                begin: layers.get(stage).map(|layer| (layer, &mut *next)),
            });
        };
        // Only attention needs other tokens, so the threads meet once a layer. They stay awake meanwhile, since
        // Linux tends to wake a thread on the core of the one that woke it. Each waits only for work that another
        // has begun, so it does no harm if the pool starts them late or one after another.
        let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        threads.run(workers, &|worker| {
            let mut scratch = scratch[worker].lock().expect(UNPOISONED);
            loop {
                let task = taken.fetch_add(1, Relaxed);
                let (stage, block) = (task / count, task % count);
                if stage > layers.len() {
                    return;
                }
                while done.load(Acquire) < stage * count {
                    thread::yield_now();
                }
                run(stage, block, &mut scratch);
                done.fetch_add(1, Release);
            }
        });
        Ok(())
    }
}
