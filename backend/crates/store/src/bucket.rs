//! Connects to an S3-compatible store.

use std::{io, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use object_store::{
    ClientConfigKey, ClientOptions, ObjectStore, RetryConfig,
    aws::AmazonS3Builder,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
        ReqwestConnector,
    },
    path::Path,
    prefix::PrefixStore,
};
use url::Url;

/// The longest silence of the store, unless `AWS_READ_TIMEOUT` gives another.
const LONGEST_STALL: Duration = Duration::from_secs(30);
/// An upload's progress cannot be seen from here, so a part that is slower than this counts as stalled.
const SLOWEST_BYTES_PER_SECOND: usize = 32 << 10;

/// `builder` has the endpoint and the keys.
pub async fn open_bucket(url: &str, builder: AmazonS3Builder) -> Result<Arc<dyn ObjectStore>> {
    let url =
        Url::parse(url).ok().filter(|url| url.scheme() == "s3").context("Write it as s3://BUCKET/PREFIX")?;
    let retry = RetryConfig { retry_timeout: Duration::from_secs(15), ..RetryConfig::default() };
    let bucket = builder.with_url(url.as_str()).with_retry(retry).with_http_connector(Connector).build()?;
    let files = PrefixStore::new(bucket, Path::from_url_path(url.path())?);
    files.list_with_delimiter(None).await?;
    Ok(Arc::new(files))
}

#[derive(Debug)]
struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let options = options.clone().with_timeout_disabled();
        let reading = match options.get_config_value(&ClientConfigKey::ReadTimeout) {
            Some(_) => options.clone(),
            None => options.clone().with_read_timeout(LONGEST_STALL),
        };
        let connect = |options: ClientOptions| ReqwestConnector::default().connect(&options);
        let (reading, sending) = (connect(reading)?, connect(options.with_read_timeout_disabled())?);
        Ok(HttpClient::new(Connection { reading, sending }))
    }
}

/// Gives up when a transfer stalls, however long it has taken.
#[derive(Debug)]
struct Connection {
    reading: HttpClient,
    /// Has no limit on silence, since reqwest counts the time that it spends sending as such.
    sending: HttpClient,
}

#[async_trait::async_trait]
impl HttpService for Connection {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = match request.body().content_length() / SLOWEST_BYTES_PER_SECOND {
            0 => self.reading.execute(request).await?,
            seconds => {
                let limit = LONGEST_STALL + Duration::from_secs(seconds as u64);
                let sent = tokio::time::timeout(limit, self.sending.execute(request)).await;
                sent.map_err(|elapsed| HttpError::new(HttpErrorKind::Timeout, elapsed))??
            }
        };
        // object_store hides an answer's status in a private type. So an answer that means "try later" becomes
        // an `HttpError`, as a failed connection does, and can be told from a refusal.
        if let 408 | 429 | 500 | 502..=504 = response.status().as_u16() {
            let cause = io::Error::other(format!("The store answered {}", response.status()));
            return Err(HttpError::new(HttpErrorKind::Request, cause));
        }
        Ok(response)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader, Write},
        net::TcpListener,
        thread,
    };

    use super::*;
    use crate::StorageFault;

    async fn fault_of_a_store_that_answers(status: u16) -> Option<StorageFault> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let builder = AmazonS3Builder::new()
            .with_endpoint(format!("http://{}", listener.local_addr().unwrap()))
            .with_allow_http(true)
            .with_skip_signature(true);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                let _ = write!(stream, "HTTP/1.1 {status} No\r\nconnection: close\r\n\r\ndisk is full");
            }
        });
        StorageFault::of(&open_bucket("s3://bucket/prefix", builder).await.unwrap_err())
    }

    #[tokio::test]
    async fn an_overloaded_store_is_unavailable_and_one_that_refuses_is_not() {
        for refusal in [400, 403, 404, 501] {
            assert_eq!(fault_of_a_store_that_answers(refusal).await, None, "{refusal}");
        }
        assert_eq!(fault_of_a_store_that_answers(503).await, Some(StorageFault::Unavailable));
    }
}
