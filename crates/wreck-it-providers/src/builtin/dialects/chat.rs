//! Chat Completions, as the many servers that imitate it really speak it.

use serde_json::{Value, json};
use wreck_it_core::{Digest, Usage};

use super::{Answer, Call, Dialect, Frame, Setting, Stop, fail_on_error, function};
use crate::output::{count, items, plain};
use crate::trouble::{Kind, Trouble};

pub(in crate::builtin) struct Chat;

impl Dialect for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    /// There is no limit on the answer, because servers disagree on that field's name.
    fn frame(&self, Setting { model, system, tools, .. }: &Setting) -> Frame {
        let settings = json!({
            "model": model,
            "stream": true,
            "stream_options": {"include_usage": true},
            "tools": Vec::from_iter(tools.iter().map(function)),
        });
        Frame {
            settings,
            list_key: "messages",
            system: Some(json!({"role": "system", "content": system})),
        }
    }

    fn read(&self, event: &Value, answer: &mut Answer) -> Result<(), Trouble> {
        fail_on_error(event)?;
        if event["usage"].is_object() {
            answer.usage = Some(usage(&event["usage"]));
        }
        let choice = &event["choices"][0];
        answer.text += choice["delta"]["content"].as_str().unwrap_or_default();
        answer.reasoning += &plain(&choice["delta"]["reasoning_content"]);
        items(&choice["delta"]["tool_calls"])
            .iter()
            .for_each(|piece| join(&mut answer.calls, piece, event));
        // Some servers say "stop" after a tool call, so only the calls themselves count.
        answer.stop = match plain(&choice["finish_reason"]).as_ref() {
            "" => answer.stop,
            "length" => Some(Stop::Unfinished),
            "content_filter" => Some(Stop::Refused),
            "error" => return Err(Trouble::new(Kind::Passing, "its answer ended in an error")),
            _ => Some(Stop::Finished),
        };
        Ok(())
    }

    fn replay(&self, answer: &Answer) -> Vec<Value> {
        let call = |call: &Call| {
            let function =
                json!({"name": call.name, "arguments": call.sound_arguments().to_string()});
            let mut entry = json!({"id": call.id, "type": "function", "function": function});
            if !call.extra.is_null() {
                entry["extra_content"] = call.extra.clone();
            }
            entry
        };
        let mut message = json!({"role": "assistant", "content": answer.text});
        if !answer.calls.is_empty() {
            message["tool_calls"] = answer.calls.iter().map(call).collect();
        }
        if !answer.reasoning.is_empty() {
            message["reasoning_content"] = answer.reasoning.as_str().into();
        }
        vec![message]
    }

    fn results(&self, results: &[(&Call, &str)]) -> Vec<Value> {
        results.iter().map(|(call, output)| json!({"role": "tool", "tool_call_id": call.id, "content": output})).collect()
    }
}

/// Adds a fragment to its call. Some servers give no index, and some give 0 to every call, so a new
/// id starts a new call. Some give no id either.
fn join(calls: &mut Vec<Call>, piece: &Value, event: &Value) {
    let (id, index, name) =
        (plain(&piece["id"]), piece["index"].as_u64(), plain(&piece["function"]["name"]));
    let is_whole = |call: &Call| serde_json::from_str::<Value>(&call.arguments).is_ok();
    let continues = |call: &Call| match id.as_ref() {
        "" => (index.is_none() || index == call.index) && (name.is_empty() || !is_whole(call)),
        id => id == call.id,
    };
    let position = calls.iter().rposition(continues).unwrap_or_else(|| {
        let made_up = || format!("call_{}", Digest::of(format!("{event}{}", calls.len())));
        let id = if id.is_empty() { made_up() } else { id.to_string() };
        calls.push(Call { id, index, ..Call::default() });
        calls.len() - 1
    });
    let call = &mut calls[position];
    if call.name.is_empty() {
        call.name = name.into();
    }
    call.arguments += &plain(&piece["function"]["arguments"]);
    if let Some(extra) = piece.get("extra_content") {
        call.extra = extra.clone();
    }
}

fn usage(usage: &Value) -> Usage {
    let (input_tokens, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    Usage {
        input_tokens,
        cache_read_tokens: count(&details["cached_tokens"]),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        // Some servers count reasoning only in the total.
        output_tokens: count(&usage["completion_tokens"])
            .max(count(&usage["total_tokens"]).saturating_sub(input_tokens)),
        cost_usd: usage["cost"].as_f64(),
        approximate: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer_to(pieces: &[Value]) -> Answer {
        let mut answer = Answer::default();
        for piece in pieces {
            Chat.read(&json!({"choices": [{"delta": {"tool_calls": [piece]}}]}), &mut answer)
                .unwrap();
        }
        answer
    }

    #[test]
    fn fragments_are_joined_however_a_server_labels_them() {
        let piece = |index: Option<u64>, id: &str, name: &str, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        for pieces in [
            [
                piece(Some(0), "x", "a", "{"),
                piece(Some(1), "y", "b", "["),
                piece(Some(0), "", "", "}"),
                piece(Some(1), "", "", "]"),
            ],
            [
                piece(Some(0), "x", "a", "{"),
                piece(Some(0), "", "", "}"),
                piece(Some(0), "y", "b", "["),
                piece(Some(0), "y", "b", "]"),
            ],
            [
                piece(None, "", "a", "{"),
                piece(None, "", "a", "}"),
                piece(None, "", "b", "["),
                piece(None, "", "", "]"),
            ],
        ] {
            let calls = answer_to(&pieces).calls;
            let joined: Vec<_> =
                calls.iter().map(|call| format!("{}{}", call.name, call.arguments)).collect();
            assert_eq!(joined, ["a{}", "b[]"]);
            assert_ne!(calls[0].id, calls[1].id);
        }
    }

    #[test]
    fn reasoning_and_signatures_go_back_and_broken_arguments_do_not() {
        let mut answer = answer_to(&[
            json!({"id": "x", "function": {"name": "a", "arguments": "{\"cut"}, "extra_content": {"sig": 1}}),
        ]);
        Chat.read(&json!({"choices": [{"delta": {"reasoning_content": "hm"}}]}), &mut answer)
            .unwrap();
        let call = json!({"id": "x", "type": "function", "function": {"name": "a", "arguments": "{}"}, "extra_content": {"sig": 1}});
        assert_eq!(
            Chat.replay(&answer),
            [
                json!({"role": "assistant", "content": "", "reasoning_content": "hm", "tool_calls": [call]})
            ]
        );
    }
}
