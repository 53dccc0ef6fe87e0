mod article_input;
mod chart;
mod gauge;
mod marked_text;

pub use self::{
    article_input::ArticleInput,
    chart::{ChartView, theme_colour},
    gauge::{Gauge, tone},
    marked_text::marked_text,
};
