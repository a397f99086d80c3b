//! OpenAI's Responses API, which its current models need for tools. Nothing is stored there.

use serde_json::{Value, json};
use wreck_it_core::{Digest, Usage};

use super::{Answer, Call, Dialect, Frame, Setting, Stop, fail_on_error};
use crate::output::{count, items, plain};
use crate::trouble::Trouble;

pub(in crate::builtin) struct Responses;

impl Dialect for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn frame(&self, Setting { model, system, tools, .. }: &Setting) -> Frame {
        let tools = tools.iter().map(|tool| {
            // Strict, which is the default here, would make every argument required.
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema(), "strict": false})
        });
        // Models that do not reason refuse to be asked for their reasoning.
        let reasoning = (!model.starts_with("gpt-4")).then_some("reasoning.encrypted_content");
        let settings = json!({
            "model": model,
            "stream": true,
            "store": false,
            "include": Vec::from_iter(reasoning),
            "prompt_cache_key": format!("wreck-it-{}", Digest::of(system)),
            "instructions": system,
            "tools": Vec::from_iter(tools),
        });
        Frame { settings, list_key: "input", system: None }
    }

    fn read(&self, event: &Value, answer: &mut Answer) -> Result<(), Trouble> {
        fail_on_error(event)?;
        let (item, response) = (&event["item"], &event["response"]);
        if response["usage"].is_object() {
            answer.usage = Some(usage(&response["usage"]));
        }
        match plain(&event["type"]).as_ref() {
            "response.output_text.delta" => answer.text += &plain(&event["delta"]),
            "response.output_item.done" if item.is_object() => take_item(item, answer),
            "response.completed" => answer.stop = Some(Stop::Finished),
            "response.incomplete"
                if response["incomplete_details"]["reason"] == "content_filter" =>
            {
                answer.stop = Some(Stop::Refused);
            }
            "response.incomplete" => answer.stop = Some(Stop::Unfinished),
            "response.failed" => return Err(Trouble::of_reply(None, response, None)),
            _ => {}
        }
        Ok(())
    }

    fn replay(&self, answer: &Answer) -> Vec<Value> {
        // The API refuses reasoning that leads to nothing, as when the answer was cut short.
        let end = answer
            .parts
            .iter()
            .rposition(|item| item["type"] != "reasoning")
            .map_or(0, |last| last + 1);
        answer.parts[..end].to_vec()
    }

    fn results(&self, results: &[(&Call, &str)]) -> Vec<Value> {
        results.iter().map(|(call, output)| json!({"type": "function_call_output", "call_id": call.id, "output": output})).collect()
    }
}

fn take_item(item: &Value, answer: &mut Answer) {
    let mut item = item.clone();
    if item["type"] == "function_call" {
        let [id, name, arguments] =
            ["call_id", "name", "arguments"].map(|key| plain(&item[key]).into_owned());
        let call = Call { id, name, arguments, ..Call::default() };
        item["arguments"] = call.sound_arguments().to_string().into();
        answer.calls.push(call);
    } else if item["type"] == "message" {
        let parts = items(&item["content"])
            .iter()
            .map(|part| plain(part.get("text").unwrap_or(&part["refusal"])));
        let text: String = parts.collect();
        // A server need not have sent it in pieces first.
        if !answer.text.ends_with(&text) {
            answer.text += &text;
        }
    }
    answer.parts.push(item);
}

fn usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: count(&usage["input_tokens"]),
        cache_read_tokens: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        ..Usage::default()
    }
}
