//! The pages, in real Chromium, against the real starters.

mod accounts;
mod attack;
mod check;
mod corrections;
mod current;
mod datasets;
mod demo;
mod driver;
mod fact_checks;
mod footer;
mod gate;
mod hugging_face;
mod inspection;
mod jobs;
mod newsroom;
mod reasons;
mod storage;
mod stress;
mod studies;
mod team;

use serde_json::json;
use wolfcheck_shared::{
    examples::WIRE_REPORT,
    wording::{WHAT_TO_DO_NEXT, percent},
};
use wolfcheck_tests::Server;

use self::driver::Browser;
use crate::reassurance::SOBER_HOAX;

const STARTERS: [&str; 2] = ["starter-plain", "starter-hardened"];

fn shown_probability(server: &Server, detector: &str, text: &str) -> String {
    percent(
        server.post("/api/v1/check", json!({"text": text, "detector": detector}))["probabilities"]["fake"]
            .as_f64()
            .unwrap(),
    )
}

fn attacked_by_server(server: &Server, text: &str, kind: &str) -> String {
    server.post("/api/v1/attack", json!({"text": text, "kind": kind}))["text"].as_str().unwrap().to_owned()
}

impl Browser {
    /// Waits until the page shows this text, leaving out what is struck through.
    #[track_caller]
    fn wait_for_disguise(&self, expected: &str) {
        let shown = "[...document.querySelectorAll('#changes .article > div')].flatMap(line => [...line.childNodes])\
                     .filter(node => node.nodeName != 'DEL').map(node => node.textContent).join('')";
        self.wait_until(expected, || self.evaluate(shown) == expected);
    }

    /// Waits until both cards show what the server says of the two texts.
    #[track_caller]
    fn wait_for_verdicts(&self, server: &Server, before: &str, after: &str) {
        for detector in STARTERS {
            for (moment, text) in [("before", before), ("after", after)] {
                let (selector, expected) = (
                    format!("#{detector}[aria-busy=false] .{moment} .probability"),
                    shown_probability(server, detector, text),
                );
                self.wait_until(&format!("{selector} to be {expected}"), || self.text(&selector) == expected);
            }
        }
    }

    /// Waits until the chart has two curves of this many points.
    #[track_caller]
    fn wait_for_chart(&self, id: &str, points: usize) {
        let chart =
            format!("window.echarts?.getInstanceByDom(document.getElementById('{id}') ?? document.body)");
        let lengths = format!("{chart}?.getOption()?.series.map(line => line.data?.length)");
        self.wait_until("two whole curves", || self.evaluate(&lengths) == json!([points, points]));
    }
}

#[test]
fn an_article_is_checked_and_then_attacked() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    browser.inspect("check-empty");
    browser.paste(WIRE_REPORT);
    browser.click("Check article");
    browser.wait_for_text("#verdict h2", "No deceptive wording");
    assert_eq!(browser.evaluate("typeof echarts"), "undefined");

    browser.click("Try disguises of your own");
    browser.wait_for_verdicts(&server, WIRE_REPORT, &attacked_by_server(&server, WIRE_REPORT, "homograph"));

    browser.click("Check");
    browser.wait_for_text("h1", "Does it read");
    assert_eq!(browser.evaluate("Object.keys(localStorage)"), json!(["wolfcheck.history"]));
    assert_eq!(browser.evaluate("sessionStorage.length + document.cookie.length"), 0);
    assert_eq!(
        browser.evaluate(
            "performance.getEntriesByType('resource').filter(entry => !entry.name.startsWith(origin))"
        ),
        json!([])
    );
}

#[test]
fn a_sober_hoax_gets_no_colour_no_figure_and_a_next_step() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    for (text, headline) in [(WIRE_REPORT, "No deceptive wording found"), (SOBER_HOAX, "")] {
        browser.paste(text);
        browser.wait_until("the old verdict to go", || browser.count("#verdict") == 0);
        browser.click("Check article");
        browser.wait_for_text("#verdict h2", headline);
        browser.wait_for_text("#explanation", WHAT_TO_DO_NEXT);
        assert!(!browser.evaluate("verdict.textContent").as_str().unwrap().contains('%'));
        let colour = |selector: &str| {
            browser.evaluate(&format!("getComputedStyle(document.querySelector('{selector}')).color"))
        };
        assert_eq!(colour("#verdict h2"), colour("#verdict > .note"));
        assert_eq!(browser.count("#verdict a[href='#fact-checks'], #verdict a[href='#to-verify']"), 2);
    }
    browser.inspect("sober-hoax");
}

#[test]
fn tampering_is_marked_and_markup_stays_text() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    let article =
        "\u{1F6A8} Cafe\u{301} <img src=x onerror=alert(1)> &amp; The v\u{430}ccine is a ho\u{200B}ax.";
    browser.paste(article);
    browser.click("Check article");
    browser.wait_for_text("#tampering .article", article);
    assert_eq!(
        [browser.text(".article .homograph"), browser.text(".article .invisible")],
        ["\u{430}", "\u{200B}"]
    );
    assert_eq!(browser.count("main img"), 0);

    browser.click("Attack");
    browser.click("Homographs");
    browser.wait_for_disguise(article);
    assert_eq!(browser.count("main img"), 0);
}

#[test]
fn bad_input_and_a_lost_server_are_explained_and_the_text_is_kept() {
    let mut server = Server::start();
    let browser = Browser::open(&server.url);
    browser.click("Check article");
    browser.wait_for_text("[role=alert]", "There is no text");
    browser.paste(&"word ".repeat(40_001));
    browser.wait_for_text("[role=alert]", "200,000 characters");

    browser.click("Wire report");
    browser.click("Check article");
    browser.wait_for_text("#verdict", "No deceptive wording");
    browser.paste("Rain is due on Friday.");
    browser.wait_until("the old verdict to go", || browser.count("#verdict") == 0);

    server.stop();
    browser.click("Check article");
    browser.wait_for_text("[role=alert]", "cannot be reached");
    assert_eq!(browser.evaluate("article.value"), "Rain is due on Friday.");
}

#[test]
fn tampering_and_attacks_are_accessible_and_fit_a_phone() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    browser.click("Tampered text");
    browser.click("Check article");
    browser.wait_for_text("#tampering", "look-alike letters in");
    browser.inspect("tampering");

    browser.click("Attack");
    browser.click("Miracle cure");
    browser.wait_for_chart("sweep-chart", 6);
    browser.inspect("attack-hoax");
}
