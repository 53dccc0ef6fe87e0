//! What the footer says of the server.

use super::driver::Browser;
use crate::gpu::with_unusable_gpu;

#[test]
fn the_footer_says_why_a_gpu_is_not_in_use() {
    let server = with_unusable_gpu().spawn_server();
    let advice = server.read("/api/v1/status")["unused_gpu"].as_str().unwrap().to_owned();
    let browser = Browser::open(&server.url);
    browser.wait_for_text("footer", &format!("Inference on CPU · The GPU is not in use. {advice}"));
    browser.resize(375, "light");
    browser.screenshot("unused-gpu");
}
