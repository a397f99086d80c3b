//! Ollama's own API. Its imitation of OpenAI's cannot set the size of the context, and silently
//! drops what does not fit.

use serde_json::{Value, json};
use wreck_it_core::Usage;

use super::{Answer, Call, Dialect, Frame, Setting, Stop, fail_on_error, function};
use crate::output::{count, items, plain};
use crate::trouble::Trouble;

pub(in crate::builtin) struct Ollama;

impl Dialect for Ollama {
    fn path(&self) -> &'static str {
        "api/chat"
    }

    fn sends_events(&self) -> bool {
        false
    }

    fn frame(&self, Setting { model, system, tools, context }: &Setting) -> Frame {
        let settings = json!({
            "model": model,
            "stream": true,
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": context},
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
        let message = &event["message"];
        answer.text += &plain(&message["content"]);
        answer.reasoning += &plain(&message["thinking"]);
        for call in items(&message["tool_calls"]) {
            let [id, name, arguments] =
                [&call["id"], &call["function"]["name"], &call["function"]["arguments"]]
                    .map(|it| plain(it).into_owned());
            answer.calls.push(Call { id, name, arguments, ..Call::default() });
        }
        if event["done"] == true {
            let [input_tokens, output_tokens] =
                ["prompt_eval_count", "eval_count"].map(|key| count(&event[key]));
            answer.usage = Some(Usage { input_tokens, output_tokens, ..Usage::default() });
            answer.stop = Some(if event["done_reason"] == "length" {
                Stop::Unfinished
            } else {
                Stop::Finished
            });
        }
        Ok(())
    }

    fn replay(&self, answer: &Answer) -> Vec<Value> {
        let calls = answer.calls.iter().map(|call| json!({"id": call.id, "function": {"name": call.name, "arguments": call.sound_arguments()}}));
        vec![
            json!({"role": "assistant", "content": answer.text, "thinking": answer.reasoning, "tool_calls": Vec::from_iter(calls)}),
        ]
    }

    fn results(&self, results: &[(&Call, &str)]) -> Vec<Value> {
        results.iter().map(|(call, output)| json!({"role": "tool", "tool_call_id": call.id, "tool_name": call.name, "content": output})).collect()
    }
}
