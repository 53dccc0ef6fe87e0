//! Two back ends for [`wolfcheck_shared::chat::Llm`]: an OpenAI-compatible server, and llama.cpp in a child process.

mod cached;
pub mod embedded;
mod parallel;
mod remote;
mod waiting;

pub use self::{
    cached::{CachedLlm, ReplyStore},
    parallel::in_parallel,
    remote::Remote,
};
