//! `reset-password`, and who the command line acts as. Whoever can open the data acts as an administrator.

use std::env;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;
use wolfcheck_shared::accounts::RESET_PATH;

use super::Output;
use crate::{App, runtime::block_on};

/// In place of a member's name, in the audit log and the other records.
pub fn operator() -> String {
    env::var("USER").map_or("the command line".to_owned(), |user| format!("{user} on the command line"))
}

/// It prints a link, so that no password is ever in a command, where other users and the shell's history see it.
pub fn reset_password(app: &App, name: &str, output: Output) -> Result<()> {
    let is_in_use = app.config.location().is_in_use();
    let members = if is_in_use { block_on(app.store()?.members())? } else { Vec::new() };
    ensure!(
        !members.is_empty(),
        "There is no account here. Give the --data-dir or --database-url that the server has"
    );
    let name = name.trim().to_lowercase();
    ensure!(
        members.iter().any(|member| member.name == name),
        "There is no member called {name}. The members are: {}",
        members.iter().map(|member| &member.name).join(", ")
    );
    let secret = block_on(app.store()?.reset_password_as_operator(&name, &operator()))?;
    let path = format!("{RESET_PATH}#{secret}");
    let lines = [
        format!("The password and the sessions of {name} have ended."),
        "To choose a new password, add this to the server's address and open it within a day:".to_owned(),
        path.clone(),
    ];
    output.print(&json!({"name": name, "secret": secret, "path": path}), lines)
}
