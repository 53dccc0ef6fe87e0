//! The team's pages follow the server, ask before they guess, and keep what was typed.

use serde_json::{Value, json};
use thirtyfour::Key;
use wolfcheck_tests::{MEMBER, PASSWORD, Sandbox, Server};

use super::driver::Browser;
use crate::{
    jobs::{team_sandbox, upload},
    mock_llm::MockLlm,
    reviews::dispute,
    rollbacks::with_promoted,
    training::dataset,
};

fn open_as_member(server: &Server, path: &str) -> Browser {
    let browser = Browser::open(&format!("{}{path}", server.url));
    browser.fill("#username", MEMBER);
    browser.fill("[type=password]", PASSWORD);
    browser.press("[type=password]", Key::Enter);
    browser
}

#[test]
fn reviews_are_paged_and_keep_their_labels_and_a_dismissal_is_undone() {
    let server = Server::start().signed_in();
    let ids: Vec<Value> =
        (0..22).map(|number| dispute(&server, &format!("Story {number} is out."))).collect();
    let browser = open_as_member(&server, "/reviews");
    browser.wait_for_text("#waiting", "waiting: 22");
    assert_eq!(browser.count(".review"), 20);
    browser.click("Agree");
    browser.fill("#dataset-name", "kept");
    browser.click("Next page");
    browser.wait_until("the last two", || browser.count(".review") == 2);

    browser.click("Agree");
    browser.click("Dismiss");
    browser.wait_for_text(".review", "Dismissed: Story 20");
    browser.wait_for_text("form [type=submit]", "Add the 1 labelled");
    browser.click("Dismissed articles");
    browser.inspect("reviews-dismissed");
    browser.click("Undo");
    browser.wait_for_text("form [type=submit]", "Add the 2 labelled");
    browser.wait_until("no dismissed review", || browser.count("#dismissed[hidden]") == 1);

    server.post(&format!("/api/v1/reviews/{}/dismiss", ids[0].as_str().unwrap()), json!(null));
    browser.click("Add the 2 labelled");
    browser.wait_for_text("[role=alert]", "Someone else");
    browser.click("Add the 1 labelled");
    browser.wait_for_text("#made", "Made the dataset “kept”. Rows: 1.");

    server.upload("/api/v1/datasets?name=posts", dataset(&["hoax", "legit"], 0..4));
    browser.click("Datasets");
    browser.click("Add its reviews");
    browser.choose("posts");
    browser.click("Make a dataset of both");
    browser.wait_for_text(".dataset .scores", "3 labelled “legit”");
    browser.inspect("reviews-joined");
}

#[test]
fn every_label_cannot_be_ticked_and_quick_changes_are_all_kept() {
    let server = Server::start().signed_in();
    server.upload("/api/v1/datasets?name=posts", dataset(&["1", "0"], 0..10));
    let browser = open_as_member(&server, "/datasets");
    browser.wait_until("two labels", || browser.count(".mapped-label") == 2);
    let mapping = || server.read("/api/v1/datasets")["datasets"][0]["mapping"].clone();
    // Both in one go, so that the second comes while the first is being saved.
    browser
        .evaluate("document.querySelectorAll('.mapped-label [type=checkbox]').forEach(box => box.click())");
    browser.wait_for_text(".dataset details [role=alert]", "Not every label");
    assert_eq!((browser.count(".mapped-label :checked"), &mapping()["deceptive"]), (2, &json!(["0"])));
    browser.inspect("datasets-both-ticked");

    browser.evaluate(
        "(document.querySelectorAll('.mapped-label [type=text]')[1].value = 'half typ', \
         document.querySelector('.mapped-label [type=checkbox]').click(), \
         document.querySelector('.dataset .stack > label > [type=checkbox]').click())",
    );
    browser.wait_until("both changes", || {
        mapping()["deceptive"] == json!(["1"]) && mapping()["skip_bad_rows"] == true
    });
    browser.wait_for_text(".dataset .scores", "“1” (deceptive)");
    assert_eq!(
        browser.evaluate("document.querySelectorAll('.mapped-label [type=text]')[1].value"),
        "half typ"
    );
}

#[test]
fn a_study_asks_for_labels_and_names_the_overlap_and_a_comparison_follows_its_choice() {
    let sandbox = with_promoted(&[]);
    sandbox.json("train --method vanilla --encoder encoder --train train.csv --name mine");
    let server = sandbox.serve().signed_in();
    server.upload("/api/v1/datasets?name=fresh", dataset(&["fake", "real"], 40..48));
    server.upload("/api/v1/datasets?name=trained", dataset(&["fake", "real"], 0..30));
    server.upload("/api/v1/datasets?name=numbers", dataset(&["1", "0"], 26..36));
    let browser = open_as_member(&server, "/evaluate");
    browser.fill("#study-name", "Typed first");
    browser.click("mine");
    browser.wait_for_text("#overlap", "Of the 10 test rows, 4 are also training rows");
    browser.wait_for_text("#label-question", "which labels of “numbers”");
    assert_eq!(browser.count("[type=submit]:disabled"), 1);
    browser.inspect("evaluate-questions");
    browser.click("“1”");
    browser.click("“0”");
    browser.click("Save the labels");
    browser.wait_for_text("#label-question [role=alert]", "Not every label");
    browser.click("“0”");
    browser.click("Save the labels");
    browser
        .wait_until("the question to go", || browser.count("#label-question, [type=submit]:disabled") == 0);
    assert_eq!(browser.evaluate("document.querySelector('#study-name').value"), "Typed first");
    browser.choose_in("Test on", "trained");
    browser.wait_for_text("#overlap", "none is left");

    browser.click("Detectors");
    browser.choose("numbers");
    browser.click("Compare with the live one");
    browser.wait_for_text(".comparison", "On the same 6 rows");
    browser.choose("fresh");
    browser.wait_until("the old table to go", || browser.count(".comparison") == 0);
    browser.click("Compare with the live one");
    browser.wait_for_text(".comparison", "On the same 8 rows");
}

#[test]
fn a_broken_live_detector_is_rolled_back_and_a_stale_button_is_refused() {
    let sandbox = with_promoted(&["first", "second"]);
    sandbox.write("data/detectors/second/weights.safetensors", "damaged");
    let server = sandbox.serve().signed_in();
    let browser = open_as_member(&server, "/detectors");
    browser.wait_for_text("#live-fault", "first answers in place of second");
    browser.click("Check it against the live detector");
    browser.wait_for_text(".gate", "The gate cannot run");
    browser.inspect("detectors-broken");
    browser.click("Roll back to first");
    browser.wait_for_text("#live button", "Roll back to starter-hardened");
    assert_eq!(browser.count("#live-fault"), 0);

    // A hidden page does not follow the server, and so goes stale.
    browser.evaluate("void Object.defineProperty(document, 'hidden', {value: true})");
    server.post("/api/v1/live", json!({"detector": "starter-plain", "override_reason": "A test."}));
    browser.click("Roll back to starter-hardened");
    browser.wait_for_text("[role=alert]", "Nothing was rolled back");
    browser.wait_for_text("#live", "Roll back to first");
    assert_eq!(server.read("/api/v1/live")["detector"], "starter-plain");
}

#[test]
fn a_finished_jobs_detector_appears_on_the_open_check_page() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).serve().signed_in();
    let browser = open_as_member(&server, "/train");
    browser.wait_for_text("h1", "Train a detector");
    browser.click("Check");
    browser.paste("Half an article");
    let recipe = json!({"encoder": server.sandbox.path("encoder")});
    let job =
        json!({"dataset": upload(&server, 0..30), "method": "vanilla", "name": "newest", "recipe": recipe});
    server.post("/api/v1/jobs", job);
    browser.wait_for_text("#detector", "newest");
    assert_eq!(browser.evaluate("article.value"), "Half an article");
}

/// The methods and presets that are wider than their list. The lists above them hold names that users chose.
const CUT_OFF: &str = "[...document.querySelectorAll('#about-start + .row select')].flatMap(list => { \
    const pen = document.createElement('canvas').getContext('2d'); pen.font = getComputedStyle(list).font; \
    return [...list.options].map(option => option.text).filter(text => pen.measureText(text).width > list.clientWidth - 45) })";

#[test]
fn jobs_are_paged_and_the_train_form_is_whole_on_a_phone() {
    let server = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    let rows = upload(&server, 0..30);
    for number in 0..21 {
        let recipe = json!({"from": "starter-plain"});
        let job =
            json!({"dataset": rows, "method": "vanilla", "name": format!("job-{number}"), "recipe": recipe});
        server.post("/api/v1/jobs", job);
    }
    let browser = open_as_member(&server, "/train");
    browser.wait_until("a page of jobs", || browser.count("#jobs .job") == 20);
    browser.fill("#detector-name", "typed");
    browser.click("Next page");
    browser.wait_for_text("#jobs .job", "job-0 ");
    assert_eq!(browser.count("#jobs .job"), 1);
    assert_eq!(browser.evaluate("document.querySelector('#detector-name').value"), "typed");

    browser.wait_for_text("#about-preset", "a small sample, for two cores");
    browser.inspect("train-paged");
    browser.resize(375, "light");
    assert_eq!(browser.count("#about-start + .row select"), 2);
    assert_eq!(browser.evaluate(CUT_OFF), json!([]));
}
