//! llama.cpp's own server, on a tiny generated model.

use std::{
    env,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use wolfcheck_llm::Remote;
use wolfcheck_shared::chat::{Ending, Llm, LlmError, Reply};
use wolfcheck_tests::{Sandbox, eventually, signal};

use super::{generated_model, request};
use crate::mock_llm::KEY;

/// The model reasons until its cap, unless that is turned off.
const THINKING_TEMPLATE: &str = r"
{%- for message in messages %}{{ '<|im_start|>' + message.role + '\n' }}
    {%- if message.reasoning_content %}{{ '<think>\n' + message.reasoning_content + '\n</think>\n\n' }}{% endif %}
    {{- message.content + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n<think>\n' }}
    {%- if enable_thinking is false %}{{ '\n</think>\n\n' }}{% endif %}
{%- endif %}";

pub fn program(name: &str) -> Command {
    let mut command =
        Command::new(PathBuf::from(env::var_os("LLAMA_PROGRAMS").expect("./run test sets this")).join(name));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

struct LlamaServer {
    process: Child,
    url: String,
    _sandbox: Sandbox,
}

impl LlamaServer {
    fn start(template: &str) -> Self {
        let sandbox = Sandbox::default();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // It ignores the token that ends a reply, and so writes until its cap.
        let flags = format!("--host 127.0.0.1 --port {port} --api-key {KEY} -t 1 -c 512 -np 1 --ignore-eos");
        let mut command = program("llama-server");
        command.args(flags.split(' ')).args(["--chat-template", template]);
        let process = command.arg("-m").arg(generated_model(&sandbox, "model")).spawn().unwrap();
        let mut server = Self { process, url: format!("http://127.0.0.1:{port}"), _sandbox: sandbox };
        eventually("llama-server to start", || {
            assert_eq!(server.process.try_wait().unwrap(), None);
            reqwest::blocking::get(format!("{}/health", server.url))
                .is_ok_and(|health| health.status() == 200)
        });
        server
    }

    fn client(&self, key: &str) -> Remote {
        Remote::new(&format!("{}/v1", self.url), "any".to_owned(), Some(key.to_owned()), 1).unwrap()
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn its_replies_streams_and_errors_are_understood() {
    let server = LlamaServer::start("chatml");
    let (client, question) = (server.client(KEY), request("Zebras ran."));
    let whole = client.complete(&question, None).unwrap();
    assert_eq!((whole.ending, whole.reply_tokens), (Ending::CutOff, Some(16)));
    assert!(whole.prompt_tokens > Some(30) && !whole.text.is_empty(), "{whole:?}");

    let mut heard = String::new();
    let mut listener = |text: &str| {
        heard.push_str(text);
        true
    };
    let streamed = client.complete(&question, Some(&mut listener)).unwrap();
    assert_eq!((streamed.ending, streamed.reply_tokens, streamed.text), (Ending::CutOff, Some(16), heard));

    assert_eq!(client.complete(&request(&"a".repeat(900)), None).unwrap(), Reply::overflow());
    let error = server.client("wrong").complete(&question, None).unwrap_err();
    assert!(error.to_string().contains("Check WOLFCHECK_LLM_KEY"), "{error}");

    // The only permit comes back from a request that is cancelled while the server is frozen.
    signal(server.process.id(), "STOP");
    let mut polls = 0..4;
    let frozen = client.complete(&question, Some(&mut |_| polls.next().is_some()));
    assert!(matches!(frozen, Err(LlmError::Cancelled)), "{frozen:?}");
    signal(server.process.id(), "CONT");
    assert_eq!(client.complete(&question, None).unwrap().reply_tokens, Some(16));

    drop(server);
    assert!(matches!(client.sped_up(100).complete(&question, None), Err(LlmError::Unavailable(_))));
}

#[test]
fn its_reasoning_is_turned_off() {
    let server = LlamaServer::start(THINKING_TEMPLATE);
    let (client, question) = (server.client(KEY), request("Zebras ran."));
    let [first, second] = [(); 2].map(|()| client.complete(&question, None).unwrap());
    assert!(!first.text.is_empty() && !first.text.contains("think>"), "{first:?}");
    // The first also paid for the try that was all reasoning.
    assert!(first.reply_tokens > Some(32) && second.reply_tokens == Some(16), "{first:?} {second:?}");
}
