//! Anthropic's Messages API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use wreck_it_core::Usage;

use super::{Answer, Call, Dialect, Frame, Setting, Stop, fail_on_error};
use crate::output::{count, plain};
use crate::trouble::{Kind, Trouble};

/// The API demands a limit on the answer. This is the most that every current model allows.
const MAX_TOKENS: u64 = 32_000;

pub(in crate::builtin) struct Anthropic;

impl Dialect for Anthropic {
    fn path(&self) -> &'static str {
        "v1/messages"
    }

    fn authorize(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", "2023-06-01");
        key.into_iter().fold(request, |request, key| request.header("x-api-key", key))
    }

    fn frame(&self, Setting { model, system, tools, context }: &Setting) -> Frame {
        let tools = tools.iter().map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema()}));
        let settings = json!({
            "model": model,
            "max_tokens": MAX_TOKENS.min(context / 4).max(1),
            "stream": true,
            // At the top, it marks the end of the conversation without changing any of it.
            "cache_control": {"type": "ephemeral"},
            "system": system,
            "tools": Vec::from_iter(tools),
        });
        Frame { settings, list_key: "messages", system: None }
    }

    fn read(&self, event: &Value, answer: &mut Answer) -> Result<(), Trouble> {
        fail_on_error(event)?;
        let (block, delta) = (&event["content_block"], &event["delta"]);
        match plain(&event["type"]).as_ref() {
            "message_start" => answer.usage = Some(usage(&event["message"]["usage"])),
            "content_block_start" if block.is_object() => {
                if block["type"] == "tool_use" {
                    let (id, name) = (plain(&block["id"]).into(), plain(&block["name"]).into());
                    answer.calls.push(Call {
                        id,
                        name,
                        index: Some(answer.parts.len() as u64),
                        ..Call::default()
                    });
                }
                answer.text += &plain(&block["text"]);
                answer.parts.push(block.clone());
            }
            "content_block_delta" => extend(answer, delta),
            "message_delta" => {
                // Its counts are running totals, and may leave out the input.
                let (before, now) = (answer.usage.unwrap_or_default(), usage(&event["usage"]));
                let input = if now.input_tokens >= before.input_tokens { now } else { before };
                answer.usage = Some(Usage { output_tokens: now.output_tokens, ..input });
                answer.stop = Some(match plain(&delta["stop_reason"]).as_ref() {
                    "max_tokens" | "pause_turn" => Stop::Unfinished,
                    "refusal" => Stop::Refused,
                    "model_context_window_exceeded" => {
                        return Err(Trouble::new(Kind::Overflow, "its context is full"));
                    }
                    _ => Stop::Finished,
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn replay(&self, answer: &Answer) -> Vec<Value> {
        let mut blocks = answer.parts.clone();
        for call in answer.calls.iter().filter(|call| !call.arguments.is_empty()) {
            blocks[call.index.unwrap_or_default() as usize]["input"] = call.sound_arguments();
        }
        // The API refuses a blank text, and an empty message.
        blocks.retain(|block| block["type"] != "text" || !plain(&block["text"]).trim().is_empty());
        Vec::from_iter(
            (!blocks.is_empty()).then(|| json!({"role": "assistant", "content": blocks})),
        )
    }

    fn results(&self, results: &[(&Call, &str)]) -> Vec<Value> {
        let blocks = results.iter().map(|(call, output)| json!({"type": "tool_result", "tool_use_id": call.id, "content": output}));
        vec![json!({"role": "user", "content": Vec::from_iter(blocks)})]
    }
}

/// Blocks arrive one after another, so a delta belongs to the last.
fn extend(answer: &mut Answer, delta: &Value) {
    if let Some((call, json)) = answer.calls.last_mut().zip(delta["partial_json"].as_str()) {
        call.arguments += json;
    }
    answer.text += &plain(&delta["text"]);
    let Some(block) = answer.parts.last_mut() else { return };
    for field in ["text", "thinking", "signature"] {
        match (delta[field].as_str(), block.get_mut(field)) {
            (Some(more), Some(Value::String(so_far))) => so_far.push_str(more),
            (Some(more), _) => block[field] = more.into(),
            (None, _) => {}
        }
    }
}

/// Anthropic's three kinds of input do not overlap.
pub(crate) fn usage(usage: &Value) -> Usage {
    let [fresh, cache_read_tokens, cache_write_tokens, output_tokens] =
        ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"]
            .map(|key| count(&usage[key]));
    let input_tokens = fresh + cache_read_tokens + cache_write_tokens;
    Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, ..Usage::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_thinking_goes_back_whole_and_in_order() {
        let start = |block| json!({"type": "content_block_start", "content_block": block});
        let more = |delta| json!({"type": "content_block_delta", "delta": delta});
        let mut answer = Answer::default();
        for event in [
            start(json!({"type": "thinking", "thinking": ""})),
            more(json!({"thinking": "h"})),
            more(json!({"thinking": "m"})),
            more(json!({"signature": "sig"})),
            start(json!({"type": "text", "text": ""})),
            start(json!({"type": "tool_use", "id": "x", "name": "read", "input": {}})),
            more(json!({"partial_json": "{\"path\":"})),
            more(json!({"partial_json": "\"a\"}"})),
        ] {
            Anthropic.read(&event, &mut answer).unwrap();
        }
        let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "sig"});
        let call = json!({"type": "tool_use", "id": "x", "name": "read", "input": {"path": "a"}});
        assert_eq!(
            Anthropic.replay(&answer),
            [json!({"role": "assistant", "content": [thinking, call]})]
        );
    }
}
