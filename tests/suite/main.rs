//! Wolfcheck as its users meet it. `./run test` provides the binary, ONNX Runtime and the browser.

mod api;
mod browser;
mod commands;
mod downloads;
mod parity;
mod scores;
mod training;
