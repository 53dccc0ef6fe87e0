//! Clients that connect and then send nothing, stop halfway, or are only slow.

use std::{
    io::{ErrorKind, Read, Write},
    net::TcpStream,
    process::Command,
    thread,
    time::Duration,
};

use serde_json::json;
use wolfcheck_shared::examples::WIRE_REPORT;
use wolfcheck_tests::{Sandbox, Server};

use crate::{jobs::Socket, llm::is_last, mock_llm::MockLlm, public::public};

const HEALTH: &str = "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n";

fn connect(server: &Server, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn head(path: &str, length: usize) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
}

/// All that the server says before it closes the connection.
#[track_caller]
fn last_words(mut stream: TcpStream) -> String {
    let mut said = Vec::new();
    if let Err(error) = stream.read_to_end(&mut said) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset, "It stayed open");
    }
    String::from_utf8_lossy(&said).into_owned()
}

/// The LLM answers after the server's limit on idle connections.
fn start_rewrite(server: &Server, llm: &MockLlm) -> Socket {
    llm.ledger().delay = Duration::from_secs(3);
    let mut socket = Socket::open(server, "/api/v1/rewrite", None);
    let request =
        json!({"text": "Twelve zebras escaped from the city park on Monday.", "instruction": "Be loud."});
    socket.0.send(request.to_string().into()).unwrap();
    socket
}

#[test]
fn checks_are_answered_beside_more_silent_connections_than_the_server_may_have_files() {
    rlimit::increase_nofile_limit(4_096).unwrap();
    let llm = MockLlm::start();
    // None of them times out, so the server has to make room.
    let sandbox = public(llm.attach(Sandbox::default())).with("WOLFCHECK_IDLE_SECONDS", "600");
    let server = sandbox.with("WOLFCHECK_NO_WORKER", "true").spawn_server();
    let cap =
        Command::new("prlimit").args([&format!("--pid={}", server.process_id()), "--nofile=1024"]).status();
    assert!(cap.unwrap().success());

    let mut socket = start_rewrite(&server, &llm);
    let openings = ["", "POST /api/v1/check HTTP/1.1\r\nHost: te", HEALTH].into_iter().cycle();
    let mut silent: Vec<_> = openings.take(1_100).map(|sent| connect(&server, sent)).collect();
    server.post("/api/v1/check", json!({"text": WIRE_REPORT}));
    // A child process needs files too.
    assert_eq!(server.upload("/api/v1/extract/file", WIRE_REPORT).status(), 200);
    assert_eq!(last_words(silent.swap_remove(0)), "");
    assert_eq!(socket.until(is_last).pop().unwrap()["type"], "done");
}

#[test]
fn checks_are_answered_beside_bodies_that_never_come() {
    rlimit::increase_nofile_limit(4_096).unwrap();
    let server =
        Sandbox::default().with("WOLFCHECK_IDLE_SECONDS", "600").with("WOLFCHECK_NO_WORKER", "true").serve();
    // The server says "100 Continue" when it waits for the body, so each has its place before the next comes.
    let opening = head("/api/v1/check", 100).replace("Host:", "Expect: 100-continue\r\nHost:");
    let start = |_| {
        let (mut stream, mut answer) = (connect(&server, &opening), [0; 25]);
        stream.read_exact(&mut answer).unwrap();
        assert_eq!(&answer, b"HTTP/1.1 100 Continue\r\n\r\n");
        stream
    };
    let mut unfinished: Vec<_> = (0..600).map(start).collect();
    server.post("/api/v1/check", json!({"text": WIRE_REPORT}));
    assert_eq!(last_words(unfinished.swap_remove(0)), "");
}

#[test]
fn idle_and_half_sent_requests_time_out_but_a_websocket_does_not() {
    let llm = MockLlm::start();
    let server = llm.attach(Sandbox::default()).with("WOLFCHECK_IDLE_SECONDS", "1").serve();
    let mut socket = start_rewrite(&server, &llm);
    let [silent, half_head, kept_alive] =
        ["", "GET /healthz HTTP/1.1\r\nHo", HEALTH].map(|sent| connect(&server, sent));
    let half_bodies =
        ["/api/v1/check", "/api/v1/extract/file"].map(|path| connect(&server, &(head(path, 100) + "{")));
    let mut trickle = connect(&server, &head("/api/v1/check", 100_000));
    let is_cut_off = (0..300).any(|_| {
        thread::sleep(Duration::from_millis(100));
        trickle.write_all(b" ").is_err()
    });
    assert!(is_cut_off);

    assert_eq!([silent, half_head].map(last_words), ["", ""]);
    assert!(last_words(kept_alive).starts_with("HTTP/1.1 200"));
    for answer in half_bodies.map(last_words) {
        assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("stopped arriving"), "{answer}");
    }
    assert_eq!(socket.until(is_last).pop().unwrap()["type"], "done");
}

#[test]
fn a_slow_upload_may_take_longer_than_the_limit() {
    let server = Sandbox::default().with("WOLFCHECK_IDLE_SECONDS", "2").serve();
    let file = WIRE_REPORT.repeat(20);
    let mut upload = connect(&server, &head("/api/v1/extract/file", file.len()));
    for part in file.as_bytes().chunks(file.len() / 20) {
        thread::sleep(Duration::from_millis(200));
        upload.write_all(part).unwrap();
    }
    let answer = last_words(upload);
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}
