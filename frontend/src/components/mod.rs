mod article_input;
mod chart;
pub mod forms;
mod gauge;
mod marked_text;

pub use self::{
    article_input::ArticleInput,
    chart::{ChartView, axis, frame, line},
    gauge::{Gauge, tone},
    marked_text::marked_text,
};
