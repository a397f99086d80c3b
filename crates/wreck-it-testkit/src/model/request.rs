//! What the scripted model is asked, whatever the dialect.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Anthropic,
    Responses,
    Chat,
    Gemini,
    Ollama,
}

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub dialect: Dialect,
    /// As it was sent.
    pub body: String,
    pub model: String,
    /// Whatever key came with it.
    pub key: Option<String>,
    /// All text in the user's messages, tool results aside.
    pub prompt: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// What each tool call in the conversation gave.
    pub results: Vec<String>,
}

impl ModelRequest {
    pub(super) fn read(request: &tiny_http::Request, body: &str) -> Option<Self> {
        let dialect = match request.url().split('?').next()? {
            "/v1/messages" => Dialect::Anthropic,
            "/v1/responses" => Dialect::Responses,
            "/v1/chat/completions" => Dialect::Chat,
            "/api/chat" => Dialect::Ollama,
            path if path.ends_with(":streamGenerateContent") => Dialect::Gemini,
            _ => return None,
        };
        let is_key = |header: &&tiny_http::Header| {
            ["authorization", "x-api-key"].iter().any(|name| header.field.equiv(name))
        };
        let json: Value = serde_json::from_str(body).ok()?;
        let tools =
            items(&json["tools"]).iter().flat_map(|tool| match tool.get("functionDeclarations") {
                Some(functions) => items(functions),
                None => std::slice::from_ref(tool.get("function").unwrap_or(tool)),
            });
        let mut asked = Self {
            key: request
                .headers()
                .iter()
                .find(is_key)
                .map(|header| header.value.as_str().replace("Bearer ", "")),
            tools: tools.map(|tool| text(&tool["name"])).collect(),
            body: body.to_owned(),
            model: text(&json["model"]),
            prompt: String::new(),
            results: Vec::new(),
            dialect,
        };
        ["messages", "input", "contents"]
            .iter()
            .flat_map(|key| items(&json[key]))
            .for_each(|entry| asked.take(entry));
        Some(asked)
    }

    fn take(&mut self, entry: &Value) {
        if entry["role"] == "tool" || entry["type"] == "function_call_output" {
            self.results.push(text(entry.get("output").unwrap_or(&entry["content"])));
        } else if entry["role"] == "user" {
            self.prompt += entry["content"].as_str().unwrap_or_default();
            for part in items(entry.get("parts").unwrap_or(&entry["content"])) {
                self.prompt += part["text"].as_str().unwrap_or_default();
                let result = part
                    .get("functionResponse")
                    .or(part.get("tool_use_id").map(|_| &part["content"]));
                self.results.extend(result.map(text));
            }
        }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
