//! A charming chart. ECharts is large, so it is fetched when the first chart appears.

use charming::{Chart, Echarts, WasmRenderer};
use js_sys::{Promise, Reflect};
use leptos::{ev, prelude::*};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlScriptElement;

use crate::remote::Remote;

#[wasm_bindgen]
extern "C" {
    /// An ECharts instance, with the method that charming lacks.
    type Disposable;
    #[wasm_bindgen(method)]
    fn dispose(this: &Disposable);
}

/// `chart` may read signals and [`theme_colour`]s, and is drawn again when either changes.
#[component]
pub fn ChartView(
    id: &'static str,
    label: &'static str,
    chart: impl Fn() -> Chart + 'static,
) -> impl IntoView {
    let library = Remote::new(|| {
        Some(async {
            load_echarts()
                .await
                .map_err(|_| "The chart could not be loaded. Its figures are below.".to_owned())
        })
    });
    let drawn = StoredValue::new_local(None::<Echarts>);
    let theme = Trigger::new();
    Effect::new(move || {
        theme.track();
        if library.value().is_some() {
            let chart = chart();
            drawn.update_value(|drawn| match drawn {
                Some(echarts) => WasmRenderer::update(echarts, &chart),
                None => *drawn = WasmRenderer::new_opt(None, None).render(id, &chart).ok(),
            });
        }
    });

    let resizing = window_event_listener(ev::resize, move |_| {
        drawn.with_value(|drawn| drawn.iter().for_each(|echarts| echarts.resize(JsValue::UNDEFINED)));
    });
    let on_theme_change = Closure::<dyn Fn()>::new(move || theme.notify());
    let dark = window().match_media("(prefers-color-scheme: dark)").ok().flatten();
    dark.iter().for_each(|dark| dark.set_onchange(Some(on_theme_change.as_ref().unchecked_ref())));
    let listening = StoredValue::new_local((dark, on_theme_change));
    on_cleanup(move || {
        resizing.remove();
        listening.with_value(|(dark, _)| dark.iter().for_each(|dark| dark.set_onchange(None)));
        drawn.with_value(|drawn| {
            drawn.iter().for_each(|echarts| echarts.unchecked_ref::<Disposable>().dispose())
        });
    });

    view! { {library.problem()} <div id=id class="chart" role="img" aria-label=label></div> }
}

/// A canvas cannot use CSS variables, so their present values are looked up.
pub fn theme_colour(variable: &str) -> String {
    let style =
        document().document_element().and_then(|root| window().get_computed_style(&root).ok().flatten());
    style.and_then(|style| style.get_property_value(variable).ok()).unwrap_or_default()
}

async fn load_echarts() -> Result<(), JsValue> {
    if Reflect::has(&window(), &"echarts".into())? {
        return Ok(());
    }
    let script: HtmlScriptElement = document().create_element("script")?.unchecked_into();
    let loaded = Promise::new(&mut |resolve, reject| {
        script.set_onload(Some(&resolve));
        script.set_onerror(Some(&reject));
    });
    script.set_src("/vendor/echarts.common.min.js");
    document().head().ok_or(JsValue::NULL)?.append_child(&script)?;
    JsFuture::from(loaded).await.map(drop)
}
