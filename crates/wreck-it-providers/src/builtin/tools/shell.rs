//! The shell tool.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use wreck_it_core::Launch;
use wreck_it_host::process::{self, Confinement, Program};

use super::Outcome;
use crate::output::Tail;

const DEFAULT_SECONDS: u64 = 600;
const HEAD_BYTES: usize = 64 << 10;

pub(super) struct Shell {
    launch: Launch,
    confinement: Confinement,
    program: PathBuf,
    commands: u32,
}

#[derive(Deserialize)]
pub(super) struct Command {
    command: String,
    timeout_seconds: Option<u64>,
}

impl Shell {
    pub(super) fn new(launch: &Launch) -> wreck_it_host::Result<Self> {
        Ok(Self {
            confinement: Confinement::around(launch)?,
            launch: launch.clone(),
            // Models write for bash.
            program: process::find("bash").unwrap_or_else(|| "/bin/sh".into()),
            commands: 0,
        })
    }

    pub(super) async fn run(&mut self, Command { command, timeout_seconds }: Command) -> Outcome {
        self.commands += 1;
        // A name for this command's own processes, so that a server that an earlier one started
        // outlives its time limit. No such file is made.
        let own = self.launch.roster.with_extension(self.commands.to_string());
        let program = Program::new(&self.program).args(["-c", &format!("exec 2>&1\n{command}")]);
        let program = program.under(&self.launch).on_roster(&own).confined(&self.confinement);

        let (mut head, mut tail, mut total) = (Vec::new(), Tail::default(), 0);
        let running = program.stream(|_, bytes| {
            let (first, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - head.len()));
            head.extend_from_slice(first);
            tail.push(rest);
            total += bytes.len();
        });
        let seconds = timeout_seconds.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_SECONDS);
        let ending = match tokio::time::timeout(Duration::from_secs(seconds), running).await {
            Ok(status) => status.map_err(|error| error.to_string())?.to_string(),
            Err(_) => {
                process::end_all(&own).await.map_err(|error| error.to_string())?;
                format!("ended after {seconds} s")
            }
        };
        head.extend_from_slice(tail.bytes());
        let size =
            if total > head.len() { format!("; {total} bytes in all") } else { String::new() };
        Ok(format!("{}\n[{ending}{size}]", String::from_utf8_lossy(&head).trim_end())
            .trim_start_matches('\n')
            .to_owned())
    }
}
