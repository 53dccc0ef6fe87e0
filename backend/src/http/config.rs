//! The settings of `serve`.

use std::{num::NonZeroU32, time::Duration};

use clap::Args;
use wolfcheck_extract::IpNetwork;

use super::origin::Origin;
use crate::{config::positive, services::fact_checks::feed::DATA_COMMONS_FEED};

#[derive(Args, Clone)]
pub struct ServerConfig {
    /// The address and port
    #[arg(long, default_value = "127.0.0.1:8080")]
    pub listen: String,
    /// The feed of fact-checks that is loaded in the background and refreshed daily
    #[arg(long, value_name = "URL|FILE|none", default_value = DATA_COMMONS_FEED)]
    pub fact_check_feed: String,
    /// How many checks may be running or waiting. Unless it is given, it grows to fill a GPU's batches [default: 64]
    #[arg(long, value_parser = positive())]
    pub max_queue: Option<usize>,
    /// A check is refused if the work under way is expected to delay it by more than this
    #[arg(long, default_value = "1.5", value_parser = parse_wait)]
    pub max_wait_seconds: Duration,
    /// How long a connection may take to send a request's headers, or pause in its body
    #[arg(long, default_value = "20")]
    pub idle_seconds: NonZeroU32,
    /// Start no worker, because `wolfcheck worker` runs elsewhere
    #[arg(long)]
    pub no_worker: bool,
    /// How long requests under way may take to finish after a signal to stop
    #[arg(long, default_value_t = 25)]
    pub drain_seconds: u64,
    /// The sites that may show `/embed` in a frame, such as `https://news.example.org`. No other page can be framed
    #[arg(long, value_name = "ORIGIN,…", value_delimiter = ',')]
    pub embed_origins: Vec<Origin>,
    #[command(flatten)]
    pub public: PublicConfig,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "For the open internet")]
pub struct PublicConfig {
    /// Limit each client, set deadlines, screen LLM replies, and mark cookies as secure. Serve it behind HTTPS
    #[arg(long)]
    pub public: bool,
    /// The proxies whose X-Forwarded-For is believed, such as 127.0.0.1/32
    #[arg(long, value_name = "NETWORK,…", value_delimiter = ',')]
    pub trusted_proxies: Vec<IpNetwork>,
    /// The clients that have no limits and may read /metrics, if they come through no proxy [default: loopback, or nobody with --public]
    #[arg(long, value_name = "NETWORK,…", value_delimiter = ',')]
    pub exempt_clients: Vec<IpNetwork>,
    /// With --public: a client's requests in a minute. A long text counts as several
    #[arg(long, default_value = "240")]
    pub client_requests: NonZeroU32,
    /// With --public: a client's LLM rewrites and searches in an hour
    #[arg(long, default_value = "20")]
    pub client_rewrites: NonZeroU32,
    /// With --public: the LLM tokens that all visitors together may spend in a day
    #[arg(long, default_value_t = 500_000)]
    pub daily_llm_tokens: u64,
    /// With --public: how long a visitor's request may take. A rewrite or a search gets ten times as long
    #[arg(long, default_value = "30")]
    pub deadline_seconds: NonZeroU32,
}

fn parse_wait(typed: &str) -> Result<Duration, &'static str> {
    let seconds = typed.parse::<f64>().ok().filter(|seconds| (0.1..=3_600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.1 to 3600")
}
