//! Shares the processor between callers, however many requests each has under way.

use std::{cell::RefCell, sync::Arc};

use parking_lot::FairMutex;

thread_local! {
    static CURRENT: RefCell<Option<Turn>> = const { RefCell::new(None) };
}

/// The threads that share one have a single window at the encoders between them.
#[derive(Clone, Default)]
pub struct Turn(Arc<FairMutex<()>>);

/// Threads are reused, so a turn must not outlast its work, even if that panics.
struct Restore(Option<Turn>);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

impl Turn {
    /// This thread's, for the threads that it hands work to. It is a new one if the thread shares none.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Every window that `work` encodes on this thread waits for this turn.
    pub fn share<T>(&self, work: impl FnOnce() -> T) -> T {
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }
}

/// A thread that shares no turn does not wait.
pub(crate) fn in_turn<T>(work: impl FnOnce() -> T) -> T {
    let turn = CURRENT.with_borrow(Clone::clone);
    let _held = turn.as_ref().map(|turn| turn.0.lock());
    work()
}

#[test]
fn a_turn_is_held_only_by_work_that_shares_it() {
    let (own, other) = (Turn::default(), Turn::default());
    let held = || in_turn(|| [own.0.is_locked(), other.0.is_locked()]);
    assert_eq!(own.share(held), [true, false]);
    assert_eq!(held(), [false, false]);
    let handed_on = own.share(Turn::current);
    assert_eq!(
        std::thread::scope(|scope| scope.spawn(|| handed_on.share(held)).join().unwrap()),
        [true, false]
    );
}
