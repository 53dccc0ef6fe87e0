//! What every page must pass: axe-core's checks of accessibility, and a fit to its window.

use std::{env, fs, path::Path};

use serde_json::json;

use super::driver::Browser;

const VIOLATIONS: &str = "axe.run().then(({violations}) => violations.flatMap(({id, nodes}) => \
    nodes.map(({target, failureSummary}) => `${id} at ${target}: ${failureSummary}`)))";

impl Browser {
    /// On a phone in the dark scheme, and on a desktop in the light one.
    #[track_caller]
    pub fn inspect(&self, name: &str) {
        let cache = env::var_os("WOLFCHECK_CACHE_DIR").expect("./run test sets this");
        let axe = fs::read_to_string(Path::new(&cache).join("tools/axe/axe.min.js")).unwrap();
        self.devtools("Runtime.evaluate", json!({"expression": axe}));
        for (width, scheme, suffix) in [(375, "dark", "-phone"), (1280, "light", "")] {
            self.resize(width, scheme);
            self.wait_until("the page to fit and come to rest", || {
                self.evaluate(
                    "document.documentElement.scrollWidth <= document.documentElement.clientWidth \
                     && !document.getAnimations().some(animation => animation instanceof CSSTransition)",
                ) == true
            });
            self.screenshot(&format!("{name}{suffix}"));
            assert_eq!(self.evaluate(VIOLATIONS), json!([]), "{name} at {width} px");
        }
    }
}
