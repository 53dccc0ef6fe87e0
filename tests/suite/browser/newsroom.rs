//! A journalist's flows: getting text in, weighing the verdict, and getting results out.

use serde_json::json;
use tokio::runtime::Runtime;
use wolfcheck_shared::{
    articles::digest,
    examples::{MIRACLE_CURE, WIRE_REPORT},
};
use wolfcheck_tests::{MEMBER, PASSWORD, Server};

use super::driver::Browser;
use crate::{
    intake::{DOCX, PDF, fetching_sandbox, news_site, page},
    sheets::headline,
    verdicts::RECIPE,
};

impl Browser {
    #[track_caller]
    fn check_article(&self, text: &str, headline: &str) {
        self.paste(text);
        self.click("Check article");
        self.wait_for_text("#verdict h2", headline);
    }
}

#[test]
fn a_verdict_shows_its_record_and_reasons_or_why_there_is_none() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    browser.check_article(MIRACLE_CURE, &headline(&server, MIRACLE_CURE));
    assert!(browser.text("#explanation").contains("% of the time"));
    assert!(browser.text("#verdict").contains("Satire and opinion"));
    let first = &server.post("/api/v1/check", json!({"text": MIRACLE_CURE}))["highlights"]["passages"][0];
    let [start, end] = ["start", "end"].map(|edge| first[edge].as_u64().unwrap() as usize);
    assert_eq!(browser.text("#reasons .article mark:not(.cue)"), MIRACLE_CURE[start..end]);
    browser.click("How far this detector");
    browser.inspect("verdict");

    browser.check_article(RECIPE, "Can't tell: not news");
    assert!(browser.text("#explanation").contains("recipe"));
    assert!(!browser.text("#explanation").contains('%') && browser.count("#reasons mark:not(.cue)") == 0);
    browser.inspect("unsure");
}

#[test]
#[ignore = "needs the model cross-encoder/nli-MiniLM2-L6-H768"]
fn the_stress_test_agrees_with_the_command_line_and_a_flip_can_be_inspected() {
    let server = Server::start();
    let text = "The council said on Monday that the library would stay open, according to a statement.";
    server.sandbox.write("article.txt", text);
    let expected = server.sandbox.json("stress article.txt --detector starter-plain --search 60");
    let browser = Browser::open(&server.url);
    browser.choose("starter-plain");
    browser.check_article(text, "No deceptive wording");
    browser.click("Stress test");
    browser.wait_for_text("#tally", expected["summary"].as_str().unwrap());
    assert_eq!(browser.count(".trial"), 16);

    browser.press(".trial.flipped summary", thirtyfour::Key::Enter);
    browser.wait_until("the changes", || browser.count(".trial.flipped .article :is(ins, mark)") > 0);
    assert!(browser.text(".trial.flipped p").to_lowercase().contains("deceptive wording"));
    browser.click("Search for a flip");
    browser
        .wait_for_text("#found", &format!("flips it. That took {} queries", expected["search"]["queries"]));
    browser.inspect("stress");
}

#[test]
fn an_article_from_a_link_or_a_dropped_file_is_shown_before_it_is_scored() {
    let (server, runtime) = (fetching_sandbox().serve(), Runtime::new().unwrap());
    let (browser, url) = (Browser::open(&server.url), news_site(&runtime));
    let shown = || browser.evaluate("article.value").as_str().unwrap().to_owned();
    browser.paste("My own draft");
    browser.fill("#url", &format!("{url}/gone"));
    browser.click("Fetch");
    browser.wait_for_text("[role=alert]", "status 404");
    assert_eq!(shown(), "My own draft");

    browser.fill("#url", &url);
    browser.click("Fetch");
    browser.wait_for_text("#taken", "Senate panel backs bill");
    assert!(
        shown().starts_with("Senate panel") && !shown().contains("cookies") && browser.count("#verdict") == 0
    );
    browser.inspect("link");
    browser.click("Put my text back");
    assert_eq!(shown(), "My own draft");

    let page = page();
    for (name, bytes) in
        [("a.txt", WIRE_REPORT.as_bytes()), ("a.html", page.as_bytes()), ("a.docx", DOCX), ("a.pdf", PDF)]
    {
        browser.drop_file(name, bytes);
        browser.wait_for_text("#taken", name);
        assert_eq!(browser.count("#verdict"), 0);
        browser.click("Check article");
        browser.wait_for_text("#verdict h2", &headline(&server, &shown()));
    }
}

#[test]
fn a_printed_report_names_the_detector_the_date_and_the_digest() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    browser.check_article(MIRACLE_CURE, &headline(&server, MIRACLE_CURE));
    browser.evaluate("void (window.print = () => window.printed = true)");
    browser.click("Print a report");
    assert_eq!(browser.evaluate("window.printed"), true);

    browser.print(&server.sandbox.path("report.pdf"));
    let printed =
        server.sandbox.json("extract report.pdf")["text"].as_str().unwrap().replace(char::is_whitespace, "");
    let year = browser.evaluate("new Date().getUTCFullYear()");
    for part in [
        "Wolfcheckreport",
        "starter-hardened",
        &format!("Checked{year}-"),
        &digest(MIRACLE_CURE),
        "kitchenspice",
    ] {
        assert!(printed.contains(part), "{part} is not in {printed}");
    }
    assert!(!printed.contains("Checkarticle") && !printed.contains("History"));
}

#[test]
fn history_outlasts_a_reload_and_can_be_cleared() {
    let server = Server::start();
    let browser = Browser::open(&server.url);
    browser.check_article(WIRE_REPORT, &headline(&server, WIRE_REPORT));
    browser.check_article(MIRACLE_CURE, &headline(&server, MIRACLE_CURE));
    browser.reload();
    browser.wait_until("two entries", || browser.count("#history li") == 2);
    browser.click("The Senate appropriations");
    browser.wait_for_text("#verdict h2", &headline(&server, WIRE_REPORT));
    browser.click("Clear history");
    browser.wait_until("no history", || browser.count("#history") == 0);
    assert_eq!(browser.evaluate("localStorage.length"), 0);
}

#[test]
fn a_disputed_verdict_reaches_a_dataset_by_way_of_the_team() {
    let server = Server::start().signed_in();
    let browser = Browser::open(&server.url);
    browser.check_article(MIRACLE_CURE, &headline(&server, MIRACLE_CURE));
    browser.click("This verdict is wrong");
    browser.fill("#note", "<b>It is satire</b>");
    browser.click("Send");
    assert_eq!(server.get("/api/v1/reviews").text().unwrap(), r#"{"reviews":[],"waiting":0}"#);
    browser.click("I agree");
    browser.inspect("dispute");
    browser.click("Send");
    browser.wait_for_text("#dispute", "on the team's review list");

    browser.visit(&format!("{}/reviews", server.url));
    browser.fill("#username", MEMBER);
    browser.fill("[type=password]", PASSWORD);
    browser.press("[type=password]", thirtyfour::Key::Enter);
    browser.wait_for_text(".review", "<b>It is satire</b>");
    browser.choose("real");
    browser.fill("#dataset-name", "from readers");
    browser.inspect("reviews");
    browser.click("Add the 1 labelled");
    browser.wait_for_text("#made", "Made the dataset “from readers”. Rows: 1.");
    browser.wait_for_text("main", "No article is waiting");
}
