//! The parts that several pages use.

mod archive_notes;
mod article_input;
mod changed_text;
mod chart;
mod deletion;
mod detector_choice;
mod drop_zone;
mod fact_check;
pub mod forms;
mod gauge;
mod hugging_face;
mod job_list;
mod label_question;
mod marked_text;
mod pager;
mod polling;
mod track_records;

pub use self::{
    archive_notes::{archive_notes, archive_summary},
    article_input::ArticleInput,
    changed_text::changed_text,
    chart::{ChartView, axis, frame, line},
    deletion::{confirmed, deletion},
    detector_choice::{DetectorChoice, victim_warning},
    drop_zone::DropZone,
    fact_check::{excerpt, fact_check, outside_link, relation_badge, ruling},
    gauge::{Gauge, tone},
    hugging_face::{HubImport, transformers_link},
    job_list::job_list,
    label_question::label_question,
    marked_text::{Mark, marked_text},
    pager::{PAGE_SIZE, Pager},
    polling::{poll, watch_detectors},
    track_records::{limits, track_records},
};
