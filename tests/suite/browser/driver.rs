//! Headless Chromium, driven as a person would use it.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use thirtyfour::prelude::*;
use tokio::runtime::Runtime;

/// A job has the lowest priority, so it can be slow beside other tests.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Browser {
    runtime: Runtime,
    driver: WebDriver,
    chromedriver: Child,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let mut chromedriver =
            Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(chromedriver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .unwrap();
        thread::spawn(move || lines.count());

        let mut options = DesiredCapabilities::chrome();
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1000";
        // Chromium cannot use its sandbox as root.
        let is_root = Path::new("/proc/self").metadata().unwrap().uid() == 0;
        for flag in quiet.split_whitespace().chain(is_root.then_some("--no-sandbox")) {
            options.add_arg(flag).unwrap();
        }
        let runtime = Runtime::new().unwrap();
        let driver = runtime
            .block_on(async { WebDriver::new(format!("http://127.0.0.1:{port}"), options).await })
            .unwrap();
        let browser = Self { runtime, driver, chromedriver };

        let watch = "window.faults = []; addEventListener('error', event => faults.push(event.message)); \
                     console.error = message => faults.push(String(message)); \
                     addEventListener('securitypolicyviolation', event => \
                     faults.push(`${event.violatedDirective} blocked ${event.blockedURI} in ${event.sourceFile}`));";
        browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": watch}));
        browser.visit(url);
        browser
    }

    pub fn visit(&self, url: &str) {
        self.runtime.block_on(self.driver.goto(url)).unwrap();
        self.wait_for_text("footer", "Inference on");
    }

    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.runtime.block_on(self.driver.cdp().send_raw(command, parameters)).unwrap()
    }

    fn find(&self, by: By) -> WebElement {
        self.runtime
            .block_on(self.driver.query(by).wait(PATIENCE, Duration::from_millis(50)).first())
            .unwrap()
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.runtime
            .block_on(self.driver.execute(format!("return {expression}"), Vec::new()))
            .unwrap()
            .json()
            .clone()
    }

    /// Clicks the link, button or label that reads `words`.
    pub fn click(&self, words: &str) {
        let path = format!(
            "//*[self::a or self::button or self::label or self::summary][starts-with(normalize-space(), '{words}')]"
        );
        self.runtime.block_on(self.find(By::XPath(path)).click()).unwrap();
    }

    /// Replaces the article in one go, as pasting does.
    pub fn paste(&self, text: &str) {
        self.evaluate("(article.focus(), article.select())");
        self.devtools("Input.insertText", json!({"text": text}));
    }

    /// Replaces what is in a field. For a file field, `text` is the file's path.
    pub fn fill(&self, selector: &str, text: &str) {
        let field = self.find(By::Css(selector));
        self.runtime.block_on(async { field.clear().await.and(field.send_keys(text).await) }).unwrap();
    }

    pub fn drop_file(&self, name: &str, bytes: &[u8]) {
        self.evaluate(&format!(
            "(dataTransfer => {{ dataTransfer.items.add(new File([new Uint8Array({})], {})); \
             document.querySelector('.drop').dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true}})) \
             }})(new DataTransfer())",
            json!(bytes),
            json!(name)
        ));
    }

    pub fn download_to(&self, folder: &Path) {
        self.devtools("Browser.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": folder}));
    }

    /// As a PDF, with a copy among the screenshots.
    pub fn print(&self, file: &Path) {
        let pdf = self.runtime.block_on(self.driver.print_page(Default::default())).unwrap();
        let copy = env::var_os("SCREENSHOTS").map(|folder| Path::new(&folder).join("report.pdf"));
        copy.into_iter().chain([file.to_owned()]).for_each(|path| fs::write(path, &pdf).unwrap());
    }

    pub fn choose(&self, words: &str) {
        self.choose_in("", words);
    }

    pub fn choose_in(&self, label: &str, words: &str) {
        let option = format!("//select[starts-with(.., '{label}')]//option[starts-with(., '{words}')]");
        self.runtime.block_on(self.find(By::XPath(option)).click()).unwrap();
    }

    pub fn reload(&self) {
        self.runtime.block_on(self.driver.refresh()).unwrap();
    }

    pub fn press(&self, selector: &str, key: Key) {
        self.runtime.block_on(self.find(By::Css(selector)).send_keys(key)).unwrap();
    }

    /// The text of the first match, or nothing.
    pub fn text(&self, selector: &str) -> String {
        self.evaluate(&format!("document.querySelector({})?.textContent ?? ''", json!(selector)))
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn count(&self, selector: &str) -> u64 {
        self.evaluate(&format!("document.querySelectorAll({}).length", json!(selector))).as_u64().unwrap()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, is_so: impl Fn() -> bool) {
        let start = Instant::now();
        while !is_so() {
            assert_eq!(self.evaluate("faults"), json!([]));
            assert!(
                start.elapsed() < PATIENCE,
                "Waited in vain for {what}. The page says: {}",
                self.text("main")
            );
            thread::sleep(Duration::from_millis(50));
        }
        assert_eq!(self.evaluate("faults"), json!([]));
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, words: &str) {
        self.wait_until(words, || self.text(selector).contains(words));
    }

    pub fn resize(&self, width: u32, scheme: &str) {
        let metrics = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// Saves the whole page when `SCREENSHOTS` names a folder.
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = env::var_os("SCREENSHOTS") else { return };
        let size = self.evaluate(
            "({width: innerWidth, height: document.querySelector('.page').offsetHeight + 180, deviceScaleFactor: 1, mobile: false})",
        );
        self.devtools("Emulation.setDeviceMetricsOverride", size);
        thread::sleep(Duration::from_millis(300));
        self.runtime
            .block_on(self.driver.screenshot(&Path::new(&folder).join(format!("{name}.png"))))
            .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.driver.clone().quit());
        let _ = self.chromedriver.kill();
        let _ = self.chromedriver.wait();
    }
}
