//! Two back ends for [`wolfcheck_shared::chat::Llm`]: an OpenAI-compatible server, and llama.cpp in a child process.

pub mod embedded;
mod remote;
mod turns;

pub use self::remote::Remote;
