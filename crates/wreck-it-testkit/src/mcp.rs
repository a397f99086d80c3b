//! Enough of an MCP client for tests that need nothing installed. `cargo xtask real-agents views`
//! uses the official one.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct McpClient {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    requests: u64,
    /// All that has arrived and has not been asked for, notifications included.
    pub unread: Vec<Value>,
}

impl McpClient {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self { child, lines, requests: 0, unread: Vec::new() };
        let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let id = client.request("initialize", &hello);
        assert_eq!(client.reply(id)["protocolVersion"], "2024-11-05");
        client.notify("notifications/initialized", &json!({}));
        client
    }

    fn write(&mut self, message: &Value) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: &Value) {
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Gives the id by which to wait for the reply.
    pub fn request(&mut self, method: &str, params: &Value) -> u64 {
        self.requests += 1;
        self.write(
            &json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        );
        self.requests
    }

    pub fn begin(&mut self, tool: &str, arguments: &Value) -> u64 {
        self.request(
            "tools/call",
            &json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": tool}}),
        )
    }

    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        loop {
            if let Some(at) = self.unread.iter().position(|message| message["id"] == id) {
                let message = self.unread.remove(at);
                return message.get("result").unwrap_or(&message).clone();
            }
            self.unread.push(serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap());
        }
    }

    /// The structured result of a call that has to succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, &arguments);
        let reply = self.reply(id);
        assert_eq!(reply["isError"], false, "{reply}");
        reply["structuredContent"].clone()
    }

    #[track_caller]
    pub fn is_refused(&mut self, tool: &str, arguments: Value, why: &str) {
        let id = self.begin(tool, &arguments);
        let reply = self.reply(id);
        assert!(
            reply["isError"] == true && reply["content"][0]["text"].as_str().unwrap().contains(why),
            "{reply}"
        );
    }

    /// Closes the server's stdin, and gives its exit code.
    pub fn hang_up(mut self) -> i32 {
        drop(self.child.stdin.take());
        crate::process::exit_code(&mut self.child)
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        crate::process::end(&mut self.child);
    }
}
