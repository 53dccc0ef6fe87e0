//! A real PostgreSQL and a real S3-compatible store, on loopback.

use std::{
    env,
    fs::{self, File},
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, chown},
        process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Command},
    time::Duration,
};

use reqwest::blocking::Client;
use serde_json::json;
use tempfile::TempDir;

use crate::{Sandbox, eventually};

const NOBODY: u32 = 65_534;
const KEYS: [&str; 2] = ["wolfcheck", "a-key-for-tests"];

pub struct Cluster {
    folder: TempDir,
    database_port: u16,
    s3_port: u16,
    seaweed: Child,
}

fn program(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("WOLFCHECK_TEST_SERVERS").expect("./run test sets this")).join("bin").join(name)
}

impl Cluster {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let held = [(); 9].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [database_port, ports @ ..] = held.map(|listener| listener.local_addr().unwrap().port());
        let credentials = [json!({"accessKey": KEYS[0], "secretKey": KEYS[1]})];
        let identity = json!({"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]});
        fs::write(folder.path().join("s3.json"), json!({"identities": [identity]}).to_string()).unwrap();

        let parts = ["s3", "filer", "master", "volume"].into_iter();
        let port_flags = parts.flat_map(|part| ["port", "port.grpc"].map(|kind| format!("-{part}.{kind}")));
        let log = File::create(folder.path().join("seaweed.log")).unwrap();
        let seaweed = Command::new(program("weed"))
            .args(
                "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.config=s3.json -s3.port.iceberg=0"
                    .split(' '),
            )
            .args(
                "-master.telemetry=false -master.raftHashicorp -master.volumeSizeLimitMB=64 -volume.max=50"
                    .split(' '),
            )
            .args(port_flags.zip(ports).map(|(flag, port)| format!("{flag}={port}")))
            .current_dir(&folder)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let cluster = Self { folder, database_port, s3_port: ports[0], seaweed };

        cluster.run_postgres(
            "initdb",
            &["--username=wolfcheck", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"],
        );
        cluster.start_database();
        // A file makes its bucket, and can be stored only once every part is up.
        let client = Client::builder().no_proxy().timeout(Duration::from_secs(20)).build().unwrap();
        let first_file = format!("http://127.0.0.1:{}/buckets/wolfcheck/first", ports[2]);
        eventually("SeaweedFS to start", || {
            client
                .put(&first_file)
                .body(vec![0; 10_000])
                .send()
                .is_ok_and(|response| response.status().is_success())
                && client.get(format!("http://127.0.0.1:{}/healthz", cluster.s3_port)).send().is_ok()
        });
        cluster
    }

    /// Give each process a sandbox of its own, so that they share nothing else.
    pub fn attach(&self, sandbox: Sandbox) -> Sandbox {
        sandbox
            .with(
                "WOLFCHECK_DATABASE_URL",
                &format!("postgres://wolfcheck@127.0.0.1:{}/postgres", self.database_port),
            )
            .with("WOLFCHECK_FILES_URL", "s3://wolfcheck/team")
            .with("WOLFCHECK_NO_WORKER", "true")
            .with("AWS_ENDPOINT", &format!("http://127.0.0.1:{}", self.s3_port))
            .with("AWS_ALLOW_HTTP", "true")
            .with("AWS_ACCESS_KEY_ID", KEYS[0])
            .with("AWS_SECRET_ACCESS_KEY", KEYS[1])
            .with("NO_PROXY", "127.0.0.1")
    }

    /// For a proxy to stand in front of.
    pub fn s3_port(&self) -> u16 {
        self.s3_port
    }

    pub fn start_database(&self) {
        let options =
            format!("-p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories=", self.database_port);
        self.run_postgres("pg_ctl", &["start", "--log=postgres.log", "--options", &options]);
    }

    /// As a crash would.
    pub fn stop_database(&self) {
        self.run_postgres("pg_ctl", &["stop", "--mode=immediate"]);
    }

    fn run_postgres(&self, name: &str, arguments: &[&str]) {
        let output = self.postgres(name).args(arguments).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn postgres(&self, name: &str) -> Command {
        let mut command = Command::new(program(name));
        command.env("PGDATA", "postgres").current_dir(&self.folder);
        // PostgreSQL refuses to run as root.
        if fs::metadata("/proc/self").unwrap().uid() == 0 {
            chown(&self.folder, Some(NOBODY), None).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.postgres("pg_ctl").args(["stop", "--mode=immediate"]).output();
        let _ = self.seaweed.kill();
        let _ = self.seaweed.wait();
    }
}
