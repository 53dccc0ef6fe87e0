//! SIGKILL at random moments of training, imports, promotions, backups and restores, on one machine.
//!
//! The seed fixes each moment as a share of the work's calm duration. A kill counts only if the work had not ended.

mod backups;
mod requests;
mod training;

use std::{
    fmt,
    panic::{self, AssertUnwindSafe},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

/// A scene kills until its killer is done, and panics at a loss.
type Scene = fn(&mut Killer);

/// With how many of every 60 kills each gets. A job waits six seconds to be taken over, so it gets few.
const SCENES: [(&str, usize, Scene); 6] = [
    ("a worker's job", 3, training::of_a_job),
    ("a training command", 12, training::of_a_command),
    ("imports", 15, requests::imports),
    ("promotions and rollbacks", 15, requests::promotions),
    ("backups", 9, backups::backups),
    ("restores", 6, backups::restores),
];

pub struct Tally {
    pub kills: usize,
    /// A scene ends at its first.
    pub losses: Vec<String>,
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} kills, {} with a loss", self.kills, self.losses.len())
    }
}

struct Killer {
    rng: ChaCha8Rng,
    wanted: usize,
    kills: usize,
}

impl Killer {
    fn is_done(&self) -> bool {
        self.kills >= self.wanted
    }

    fn moment_within(&mut self, calm: Duration) -> Duration {
        calm.mul_f64(self.rng.random())
    }

    /// Says whether the command was killed. If it ends first, it must end well.
    fn run(&mut self, mut command: Command, calm: Duration) -> bool {
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        thread::sleep(self.moment_within(calm));
        process.kill().unwrap();
        let output = process.wait_with_output().unwrap();
        let was_killed = output.status.code().is_none();
        assert!(was_killed || output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self.kills += usize::from(was_killed);
        was_killed
    }
}

/// How long it takes when it is left alone.
fn calmly(mut command: Command) -> Duration {
    let start = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    start.elapsed()
}

pub fn run(kills: usize, seed: u64) -> Tally {
    let play = |number: usize| {
        let ((name, share, scene), start) = (SCENES[number], Instant::now());
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(number as u64);
        let mut killer = Killer { rng, wanted: (kills * share).div_ceil(60), kills: 0 };
        let is_whole = panic::catch_unwind(AssertUnwindSafe(|| scene(&mut killer))).is_ok();
        eprintln!("{} kills of {name} in {:.0?}", killer.kills, start.elapsed());
        (killer.kills, (!is_whole).then(|| format!("{name}, after kill {} with seed {seed}", killer.kills)))
    };
    // The first scene mostly waits.
    let (kills, losses): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let first = scope.spawn(|| play(0));
        let others: Vec<_> = (1..SCENES.len()).map(play).collect();
        [first.join().unwrap()].into_iter().chain(others).unzip()
    });
    Tally { kills: kills.iter().sum(), losses: losses.into_iter().flatten().collect() }
}

/// `KILLS` and `SEED` choose another trial.
#[test]
#[ignore = "a long trial"]
fn kills_on_one_machine_lose_nothing() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<usize>().unwrap());
    let tally = run(setting("KILLS").unwrap_or(300), setting("SEED").unwrap_or(0) as u64);
    println!("{tally}");
    assert!(tally.losses.is_empty(), "{:?}", tally.losses);
}
