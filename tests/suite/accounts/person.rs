//! Someone with a browser of their own.

use std::{net::TcpStream, sync::Arc, time::Duration};

use reqwest::{
    blocking::{Client, Response},
    cookie::{CookieStore, Jar},
    header::HeaderValue,
};
use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use wolfcheck_tests::{PASSWORD, Server};

use crate::jobs::Socket;

pub struct Person {
    url: String,
    client: Client,
    cookies: Arc<Jar>,
}

#[track_caller]
pub fn secret_of(answer: Value) -> String {
    answer["secret"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
}

impl Person {
    pub fn new(server: &Server) -> Self {
        let cookies = Arc::new(Jar::default());
        let client = Client::builder().no_proxy().timeout(None).cookie_provider(cookies.clone());
        Self { url: server.url.clone(), client: client.build().unwrap(), cookies }
    }

    /// A new member, signed in.
    pub fn invited(server: &Server, name: &str) -> Self {
        let person = Self::new(server);
        assert_eq!(
            person.join(&secret_of(server.post("/api/v1/invitations", json!(null))), name).status(),
            200
        );
        person
    }

    pub fn send(&self, path: &str, body: Value) -> Response {
        self.client.post(format!("{}{path}", self.url)).json(&body).send().unwrap()
    }

    pub fn join(&self, invitation: &str, name: &str) -> Response {
        self.send("/api/v1/accounts", json!({"invitation": invitation, "name": name, "password": PASSWORD}))
    }

    pub fn finish_reset(&self, secret: &str, password: &str) -> Response {
        self.send("/api/v1/accounts/password", json!({"secret": secret, "new_password": password}))
    }

    /// Gives the status.
    pub fn sign_in(&self, name: &str, password: &str) -> u16 {
        self.send("/api/v1/sign-in", json!({"name": name, "password": password})).status().as_u16()
    }

    /// Gives the status.
    pub fn get_with_token(&self, path: &str, token: &str) -> u16 {
        self.client.get(format!("{}{path}", self.url)).bearer_auth(token).send().unwrap().status().as_u16()
    }

    pub fn is_signed_in(&self) -> bool {
        self.client.get(format!("{}/api/v1/member", self.url)).send().unwrap().status() == 200
    }

    pub fn cookie(&self) -> HeaderValue {
        self.cookies.cookies(&self.url.parse().unwrap()).unwrap()
    }

    pub fn watch(&self, path: &str) -> Socket {
        let mut request = format!("{}{path}", self.url.replace("http", "ws")).into_client_request().unwrap();
        request.headers_mut().insert("cookie", self.cookie());
        let stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
        Socket(tungstenite::client(request, stream).unwrap().0)
    }
}
