//! Gathers the windows that callers are waiting for into batches, by a budget of tokens.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::mpsc::{self, Sender, TryRecvError},
};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use parking_lot::{FairMutex, Mutex};

use crate::{gpu::is_out_of_memory, turns::in_turn};

pub struct Window {
    /// With the opening and closing ones.
    pub tokens: Vec<u32>,
    /// The tokens whose states are to be averaged. With no span, every token's state comes back.
    pub spans: Vec<Range<usize>>,
}

/// What runs a batch.
pub trait Engine {
    type Output;

    /// Whether windows of different lengths can share a batch.
    fn can_pad(&self) -> bool;

    /// An output for each window.
    fn run(&mut self, windows: &[&Window]) -> Result<Vec<Self::Output>>;
}

struct Request<Output> {
    window: Window,
    answer: Sender<Result<Output>>,
}

struct Runner<E> {
    engine: E,
    /// Padding counts. A window that exceeds it runs alone.
    budget: usize,
}

/// Has no thread of its own, and never waits for a batch to fill: the caller that holds the lock runs what is queued.
pub struct Batches<E: Engine> {
    waiting: Mutex<VecDeque<Request<E::Output>>>,
    /// Taken for one batch at a time, and in turn, so that a long article does not hold up short ones.
    runner: FairMutex<Runner<E>>,
    are_shared: bool,
}

impl<E: Engine> Batches<E> {
    pub fn new(engine: E, budget: usize) -> Self {
        let runner = FairMutex::new(Runner { engine, budget });
        Self { waiting: Mutex::default(), runner, are_shared: budget > 0 }
    }

    /// It falls when memory runs out.
    pub fn budget(&self) -> usize {
        self.runner.lock().budget
    }

    pub fn run(&self, windows: Vec<Window>) -> Result<Vec<E::Output>> {
        if self.are_shared {
            return self.queue_and_wait(windows);
        }
        // A client then has one window in the queue, however many requests it sends.
        windows.into_iter().map(|window| in_turn(|| self.queue_and_wait(vec![window]))).flatten_ok().collect()
    }

    fn queue_and_wait(&self, windows: Vec<Window>) -> Result<Vec<E::Output>> {
        let (waiting, answers): (Vec<_>, Vec<_>) = (windows.into_iter())
            .map(|window| {
                let (answer, receiver) = mpsc::channel();
                (Request { window, answer }, receiver)
            })
            .unzip();
        self.waiting.lock().extend(waiting);
        let wait_for = |answer: mpsc::Receiver<_>| {
            if let Ok(output) = answer.try_recv() {
                return output;
            }
            loop {
                let mut runner = self.runner.lock();
                match answer.try_recv() {
                    Ok(output) => return output,
                    Err(TryRecvError::Empty) => self.run_next(&mut runner),
                    Err(TryRecvError::Disconnected) => return Err(anyhow!("The encoder gave no answer")),
                }
            }
        };
        answers.into_iter().map(wait_for).collect()
    }

    fn run_next(&self, runner: &mut Runner<E>) {
        let batch = self.take(runner.budget, runner.engine.can_pad());
        let windows = batch.iter().map(|each| &each.window).collect_vec();
        match runner.engine.run(&windows) {
            // A send fails only if an earlier window of that caller has.
            Ok(outputs) => {
                batch.iter().zip(outputs).for_each(|(each, output)| drop(each.answer.send(Ok(output))))
            }
            Err(error) if batch.len() > 1 && is_out_of_memory(&format!("{error:#}")) => {
                runner.budget =
                    windows.iter().map(|window| window.tokens.len()).max().unwrap_or(0) * batch.len() / 2;
                tracing::warn!("Memory ran out. Batches now hold {} tokens", runner.budget);
                let mut waiting = self.waiting.lock();
                batch.into_iter().rev().for_each(|each| waiting.push_front(each));
            }
            Err(error) => batch.iter().for_each(|each| drop(each.answer.send(Err(anyhow!("{error:#}"))))),
        }
    }

    /// The oldest window, and those of the others that fit beside it.
    fn take(&self, budget: usize, can_pad: bool) -> Vec<Request<E::Output>> {
        let (mut waiting, mut batch, mut longest) = (self.waiting.lock(), Vec::new(), 0);
        for each in std::mem::take(&mut *waiting) {
            let length = each.window.tokens.len();
            let fits = (can_pad || length == longest) && longest.max(length) * (batch.len() + 1) <= budget;
            if batch.is_empty() || fits {
                longest = longest.max(length);
                batch.push(each);
            } else {
                waiting.push_back(each);
            }
        }
        batch
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use anyhow::ensure;

    use super::*;

    /// Gives each window's length, and records each batch's.
    struct Recorder {
        can_pad: bool,
        capacity: usize,
        seen: Vec<Vec<usize>>,
    }

    impl Engine for Recorder {
        type Output = usize;

        fn can_pad(&self) -> bool {
            self.can_pad
        }

        fn run(&mut self, windows: &[&Window]) -> Result<Vec<usize>> {
            let lengths: Vec<usize> = windows.iter().map(|window| window.tokens.len()).collect();
            ensure!(lengths.iter().sum::<usize>() <= self.capacity, "CUDA failure 2: out of memory");
            self.seen.push(lengths.clone());
            Ok(lengths)
        }
    }

    fn batches(can_pad: bool, budget: usize, capacity: usize) -> Batches<Recorder> {
        Batches::new(Recorder { can_pad, capacity, seen: Vec::new() }, budget)
    }

    fn window(length: usize) -> Window {
        Window { tokens: vec![0; length], spans: Vec::new() }
    }

    fn run(batches: &Batches<Recorder>, lengths: &[usize]) -> Vec<Vec<usize>> {
        assert_eq!(batches.run(lengths.iter().copied().map(window).collect()).unwrap(), lengths);
        batches.runner.lock().engine.seen.clone()
    }

    #[test]
    fn a_batch_keeps_to_its_budget_and_pads_only_where_it_can() {
        let lengths = [4, 2, 4, 20, 4];
        assert_eq!(run(&batches(true, 12, 99), &lengths), [&[4, 2, 4][..], &[20], &[4]]);
        assert_eq!(run(&batches(false, 12, 99), &lengths), [&[4, 4, 4][..], &[2], &[20]]);
        assert_eq!(run(&batches(true, 0, 99), &lengths), lengths.map(|length| [length]));
    }

    #[test]
    fn callers_that_wait_together_share_a_batch() {
        let batches = &batches(true, 100, 99);
        thread::scope(|scope| {
            let busy = batches.runner.lock();
            for length in 1..=3 {
                scope.spawn(move || run(batches, &[length]));
                while batches.waiting.lock().len() < length {
                    thread::yield_now();
                }
            }
            drop(busy);
        });
        assert_eq!(batches.runner.lock().engine.seen, [[1, 2, 3]]);
    }

    #[test]
    fn a_batch_that_runs_out_of_memory_is_halved_until_a_single_window_fails() {
        let batches = batches(true, 100, 10);
        assert_eq!(run(&batches, &[4; 8]), [[4, 4]; 4]);
        assert!(batches.run(vec![window(11)]).unwrap_err().to_string().contains("out of memory"));
    }
}
