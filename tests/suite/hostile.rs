//! Files that are made to harm the server, sent to one whose memory is capped.

use std::{
    fs,
    io::{self, Cursor, Read, Write},
    process::Command,
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header};
use wolfcheck_tests::{Sandbox, Server};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{api::check_error, training};

pub fn capped(sandbox: Sandbox) -> Server {
    let server = sandbox.with("WOLFCHECK_PROVIDER", "cpu").spawn_server().signed_in();
    let cap = Command::new("prlimit")
        .args([format!("--pid={}", server.process_id()), format!("--data={}", 1_u64 << 30)])
        .status();
    assert!(cap.unwrap().success());
    server
}

fn zipped(parts: Vec<(&str, Box<dyn Read>)>) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, mut content) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        io::copy(&mut content, &mut archive).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn workbook(cells: impl Read + 'static) -> Vec<u8> {
    let text = |xml: &'static str| Box::new(xml.as_bytes()) as Box<dyn Read>;
    zipped(vec![
        (
            "_rels/.rels",
            text(
                r#"<Relationships><Relationship Type="/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>"#,
            ),
        ),
        (
            "xl/workbook.xml",
            text(r#"<workbook><sheets><sheet name="A" sheetId="1" r:id="s"/></sheets></workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            text(
                r#"<Relationships><Relationship Id="s" Type="/relationships/worksheet" Target="worksheets/sheet1.xml"/></Relationships>"#,
            ),
        ),
        (
            "xl/worksheets/sheet1.xml",
            Box::new(text("<worksheet><sheetData>").chain(cells).chain(text("</sheetData></worksheet>"))),
        ),
    ])
}

#[test]
fn bombs_and_deep_nests_are_refused() {
    let server = capped(Sandbox::default());
    let corners = r#"<row r="1"><c r="A1"><v>1</v></c></row><row r="6000"><c r="XFD6000"><v>1</v></c></row>"#;
    let swollen = b"<row><c><v>".chain(io::repeat(b'1').take(600 << 20));
    for (bomb, cause) in
        [(workbook(corners.as_bytes()), "column"), (workbook(swollen), "Unpacked, it is larger")]
    {
        for path in ["/api/v1/datasets", "/api/v1/extract/list"] {
            check_error(server.upload(path, &bomb[..]), 422, "invalid", cause);
        }
    }
    let document = zipped(vec![("word/document.xml", Box::new(io::repeat(b' ').take(100 << 20)))]);
    check_error(server.upload("/api/v1/extract/file", document), 422, "invalid", "too large");

    let nest = "[".repeat(1_000_000);
    for path in ["/api/v1/datasets", "/api/v1/extract/list"] {
        assert_eq!(server.upload(path, format!("[{{\"text\": {nest}")).status(), 422);
    }
    for (path, field) in [("/predict", "inputs"), ("/api/v1/check", "other"), ("/api/v1/accounts", "other")] {
        let request =
            server.client.post(format!("{}{path}", server.url)).header("content-type", "application/json");
        assert_eq!(request.body(format!("{{\"{field}\": {nest}")).send().unwrap().status(), 400, "{path}");
    }
    assert_eq!(server.upload("/api/v1/extract/file?name=a.html", "<div>".repeat(200_000)).status(), 422);
    server.post("/api/v1/check", json!({"text": "It still answers."}));
}

#[test]
fn every_command_that_reads_a_workbook_has_the_servers_limits() {
    let sandbox = Sandbox::default();
    let cell =
        |place: &str, text: &str| format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let cells =
        [("A1", "text"), ("B1", "label"), ("A2", "The moon was sold."), ("B2", "fake"), ("Z1048576", "x")];
    let rows: String = cells.map(|(place, text)| format!("<row>{}</row>", cell(place, text))).concat();
    sandbox.write("far.xlsx", workbook(Cursor::new(rows)));
    for (name, megabytes) in [("vast.xlsx", 800), ("swollen.xlsx", 200)] {
        sandbox.write(name, workbook(b"<row><c><v>".chain(io::repeat(b'1').take(megabytes * 1_000_000))));
    }
    let commands = [
        ("dataset inspect", "missing at row 1048576"),
        ("evaluate --detector starter-plain --data", "missing at row 1048576"),
        ("check-many", "far below the table"),
        ("fact-checks import", "No column is called"),
    ];
    for (command, far_cause) in commands {
        sandbox.check_fails(&format!("{command} far.xlsx"), far_cause);
        sandbox.check_fails(&format!("{command} vast.xlsx"), "larger than the limit of 536,870,912 bytes");
    }
    sandbox.check_fails("dataset inspect swollen.xlsx", "times as large as the file");

    // The limit would end it without a word, if it needed more memory.
    for (name, cause) in
        [("far.xlsx", "row 1048576"), ("vast.xlsx", "Unpacked"), ("swollen.xlsx", "Unpacked")]
    {
        let mut capped = Command::new("prlimit");
        capped.arg("--data=150000000").arg(sandbox.command("").get_program()).args(["dataset", "inspect"]);
        let error = String::from_utf8(capped.arg(sandbox.path(name)).output().unwrap().stderr).unwrap();
        assert!(error.contains(cause), "{name}: {error}");
    }
}

/// The environment of the server's child that runs `command`, while there is one.
fn environment_of_child(server: &Server, command: &str) -> Option<String> {
    let parent = format!("PPid:\t{}\n", server.process_id());
    fs::read_dir("/proc").unwrap().flatten().find_map(|process| {
        let read = |name: &str| fs::read_to_string(process.path().join(name)).ok();
        let is_it = || Some(read("status")?.contains(&parent) && read("cmdline")?.contains(command));
        // One that has ended meanwhile seems to have none.
        let environment = is_it()?.then(|| read("environ"))??;
        is_it()?.then_some(environment)
    })
}

#[test]
fn a_child_that_parses_an_upload_gets_no_secret() {
    let secrets = ["WOLFCHECK_LLM_KEY", "WOLFCHECK_GOOGLE_KEY", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD"];
    let sandbox = secrets.iter().fold(Sandbox::default(), |sandbox, name| sandbox.with(name, "a-secret"));
    let server = sandbox.with("WOLFCHECK_NO_WORKER", "true").spawn_server().signed_in();
    // They take a while to parse, and hold nothing.
    let page = format!("<html><body>{}", "<a>".repeat(50_000));
    for (path, command) in [
        ("/api/v1/extract/file?name=a.html", "read-document"),
        ("/api/v1/fact-checks/sources?name=a.html", "read-fact-checks"),
    ] {
        let environment = thread::scope(|scope| {
            (0..20).find_map(|_| {
                let upload = scope.spawn(|| server.upload(path, page.clone()));
                let mut seen = None;
                while seen.is_none() && !upload.is_finished() {
                    thread::sleep(Duration::from_millis(2));
                    seen = environment_of_child(&server, command);
                }
                seen
            })
        });
        let environment = environment.expect("the child was seen");
        let mut names = environment.split_terminator('\0').map(|entry| entry.split('=').next());
        assert!(names.all(|name| name == Some("LD_LIBRARY_PATH")), "{command}");
    }
}

/// `path` is written as it is, which a careful library refuses to do.
fn entry(kind: EntryType, path: &str, link: &str, content: &[u8], claimed_size: u64) -> Vec<u8> {
    let mut header = Header::new_gnu();
    (&mut header.as_old_mut().name[..]).write_all(path.as_bytes()).unwrap();
    header.set_link_name_literal(link).unwrap();
    header.set_entry_type(kind);
    header.set_size(claimed_size);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn file(path: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    entry(EntryType::Regular, path, "", content.as_ref(), content.as_ref().len() as u64)
}

#[test]
fn an_imported_detector_reaches_nothing_outside_its_folder() {
    let maker = training::sandbox(&["fake", "real"]);
    maker.json("train --train train.csv --name mine");
    let read = |path: &str| fs::read(maker.path(path)).unwrap();
    let card = read("data/detectors/mine/card.json");
    let head = [
        file("card.json", &card),
        file("weights.safetensors", read("data/detectors/mine/weights.safetensors")),
    ]
    .concat();
    let names = ["config.json", "tokenizer.json", "model.safetensors"].map(|name| format!("encoder/{name}"));
    let encoder = names.each_ref().map(|name| file(name, read(name))).concat();
    let server = capped(Sandbox::default());
    let import = |parts: &[&[u8]]| server.upload("/api/v1/detectors/import", parts.concat());

    // Its card names the maker's folder, which is on this machine, and so do its links.
    let outside = |name: &str| maker.path(name).display().to_string();
    for kind in [EntryType::Symlink, EntryType::Link] {
        let links = names.each_ref().map(|name| entry(kind, name, &outside(name), b"", 0)).concat();
        check_error(import(&[&head, &links]), 422, "invalid", "Could not read config.json");
    }
    check_error(
        import(&[&entry(EntryType::Regular, "card.json", "", b"{", 1 << 40)]),
        422,
        "invalid",
        "larger than the limit",
    );
    check_error(
        import(&[&entry(EntryType::GNULongName, "x", "", b"x", 1 << 40)]),
        422,
        "invalid",
        "not an exported",
    );
    check_error(import(&[&file("card.json", "[".repeat(500_000))]), 422, "invalid", "damaged");

    let mut changed: Value = serde_json::from_slice(&card).unwrap();
    changed["id"] = json!("../../escaped");
    check_error(import(&[&head, &encoder, &file("card.json", changed.to_string())]), 422, "invalid", "name");
    let config = String::from_utf8(read(&names[0])).unwrap().replace(":514", ":9000000000");
    changed["id"] = json!("vast");
    changed["components"]["encoder"]["sha256"]["config.json"] = json!(hex::encode(Sha256::digest(&config)));
    let vast = [file(&names[0], &config), file("card.json", changed.to_string())].concat();
    check_error(import(&[&head, &encoder, &vast]), 422, "invalid", "sizes in config.json");

    let strays = ["../escaped", "encoder/../../escaped", &outside("escaped"), "onnx/model.onnx"]
        .map(|path| file(path, "x"));
    let redirect = entry(EntryType::Symlink, "encoder", &outside(""), b"", 0);
    assert_eq!(import(&[&strays.concat(), &redirect, &head, &encoder]).status(), 200);
    assert_eq!(fs::read_dir(server.sandbox.path("data/detectors")).unwrap().count(), 1);
    assert_eq!(fs::read_dir(server.sandbox.path("data/detectors/mine")).unwrap().count(), 3);
    assert!(["escaped", "config.json"].iter().all(|name| !maker.path(name).exists()));
    drop(maker);
    server.post("/api/v1/check", json!({"text": "zany wizard", "detector": "mine"}));
}
