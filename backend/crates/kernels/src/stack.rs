//! Runs all layers on a window, with its tokens shared out among threads.

use std::sync::{Mutex, RwLock};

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

#[derive(Default)]
struct Block {
    scratch: Mutex<Scratch>,
    /// One layer's are read while the next one's are written.
    projections: [RwLock<Projections>; 2],
}

/// Keeps its working memory from one window to the next.
pub struct Stack {
    shape: Shape,
    set: InstructionSet,
    blocks: Vec<Block>,
}

impl Stack {
    /// `None` if the shape or the processor does not allow it.
    pub fn new(shape: Shape, set: InstructionSet) -> Option<Self> {
        let is_possible = shape.is_supported() && InstructionSet::available().contains(&set);
        is_possible.then_some(Self { shape, set, blocks: Vec::new() })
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
        self.blocks.resize_with(self.blocks.len().max(parts.len()), Block::default);
        let blocks = &self.blocks[..parts.len()];

        // Only attention needs other tokens, so the threads meet once a layer.
        for stage in 0..=layers.len() {
            let finish = stage.checked_sub(1).map(|earlier| {
                let all = blocks.iter().map(|block| block.projections[earlier % 2].read().expect(UNPOISONED));
                (&layers[earlier], all.collect::<Vec<_>>())
            });
            let window: Vec<_> =
                finish.iter().flat_map(|(_, all)| all).flat_map(|each| each.tokens(width)).collect();
            let finish = finish.as_ref().map(|(layer, _)| *layer);
            threads.run(blocks.len(), &|index| {
                let own = index * size..tokens.min((index + 1) * size);
                let mut projections = blocks[index].projections[stage % 2].write().expect(UNPOISONED);
                set.run(Stage {
                    shape,
                    states: &mut parts[index].lock().expect(UNPOISONED),
                    scratch: &mut blocks[index].scratch.lock().expect(UNPOISONED),
                    finish: finish.map(|layer| (layer, &window[own], &window[..])),
                    begin: layers.get(stage).map(|layer| (layer, &mut *projections)),
                });
            });
        }
        Ok(())
    }
}
