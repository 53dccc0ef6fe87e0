//! A real S3-compatible store, behind a slow link.

use std::{
    fs,
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use serde_json::json;
use wolfcheck_tests::{Cluster, Sandbox, eventually};

use super::{noise, put, sandbox_with_a_detector};

const BYTES_PER_SECOND: f64 = 2e6;
const CHECKPOINT: &str = "checkpoints/0123/round-1.safetensors";

#[derive(Default)]
struct SlowLink {
    is_stalled: AtomicBool,
    parts: AtomicUsize,
}

impl SlowLink {
    /// Gives its address too.
    fn to(port: u16) -> (Arc<Self>, String) {
        let (link, listener) = (Arc::new(Self::default()), TcpListener::bind("127.0.0.1:0").unwrap());
        let (address, shared) = (format!("http://{}", listener.local_addr().unwrap()), link.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(store) = TcpStream::connect(("127.0.0.1", port)) else { continue };
                for (from, to) in [(&client, &store), (&store, &client)] {
                    let (from, to, link) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                    thread::spawn(move || link.carry(from, to));
                }
            }
        });
        (link, address)
    }

    fn carry(&self, mut from: TcpStream, mut to: TcpStream) {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let start = String::from_utf8_lossy(&buffer[..count.min(200)]);
            self.parts
                .fetch_add(usize::from(start.starts_with("PUT") && start.contains("partNumber=")), Relaxed);
            thread::sleep(Duration::from_secs_f64(count as f64 / BYTES_PER_SECOND));
            if !self.is_stalled.load(Relaxed) && to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    }
}

#[test]
fn a_slow_bucket_takes_large_files_in_parts_and_only_a_stall_ends_a_transfer() {
    let old = sandbox_with_a_detector(Sandbox::default());
    let checkpoint = noise(11 << 20);
    put(&old, &format!("data/files/{CHECKPOINT}"), &checkpoint);
    let cluster = Cluster::start();
    let (link, address) = SlowLink::to(cluster.s3_port());
    // Each part, and the download, takes longer than these.
    let machine = || {
        let sandbox = cluster.attach(Sandbox::default()).with("AWS_ENDPOINT", &address);
        sandbox.with("AWS_TIMEOUT", "2s").with("AWS_READ_TIMEOUT", "2s")
    };
    let (first, second) = (machine(), machine().with("WOLFCHECK_CACHE_DIR", "cache"));
    old.json(&format!("backup {}", first.path("team.tar").display()));
    first.json("restore team.tar");
    assert_eq!(link.parts.load(Relaxed), 3);

    let (start, new) = (Instant::now(), Sandbox::default());
    second.json(&format!("backup {}", new.path("team.tar").display()));
    assert!(start.elapsed() > Duration::from_secs(4));
    assert_eq!(new.json("restore team.tar")["detectors"], json!(["mine"]));
    assert!(fs::read(new.path(&format!("data/files/{CHECKPOINT}"))).unwrap() == checkpoint);

    let copies = || fs::read_dir(second.path("data/detector-copies")).unwrap().count();
    assert_eq!((&second.json("storage expire")["bytes"], copies()), (&json!(0), 1));
    assert!(first.json("storage delete detectors mine")["bytes"].as_u64() > Some(0));
    second.json("storage expire");
    assert_eq!(copies(), 0);
    assert_eq!(
        second.json("storage")["groups"][1],
        json!({"kind": "detectors", "bytes": 0, "items": [], "more": 0})
    );

    let server = first.serve();
    eventually("the server to be ready", || server.get("/readyz").status() == 200);
    link.is_stalled.store(true, Relaxed);
    assert_eq!([server.get("/readyz").status(), server.get("/healthz").status()], [503, 200]);
    second.with("AWS_READ_TIMEOUT", "50ms").check_fails("storage", "timed out");
    link.is_stalled.store(false, Relaxed);
    eventually("the server to be ready again", || server.get("/readyz").status() == 200);
}
