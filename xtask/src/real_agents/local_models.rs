//! The built-in agent against real servers. The model is too small to write code, so what this shows
//! is that the requests are accepted, and that the run ends cleanly with nothing false landed.

use std::net::TcpStream;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use wreck_it_testkit::{Running, Sandbox, wait_until};

use super::Trial;
use crate::shell::cached;

/// The network namespace is this run's own, so the ports are free.
const OLLAMA: &str = "127.0.0.1:11434";
const LLAMA_SERVER: &str = "127.0.0.1:8080";

/// Ollama offers tools only to a model whose template mentions them. The model rambles, so its
/// answers are kept short.
const MODELFILE: &str = r#"
TEMPLATE """{{ if .Tools }}<|im_start|>system
To use one of these tools, answer with {"name": NAME, "arguments": ARGUMENTS}: {{ .Tools }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER num_predict 100
"#;

pub(super) fn install() -> Result<Trial> {
    let folder = cached(
        "local-models",
        "micromamba create --yes --quiet --prefix ./llama --channel conda-forge 'llama.cpp=9222=cpu*'
         micromamba create --yes --quiet --prefix ./ollama --channel conda-forge 'ollama=0.24.0=cpu*'
         for file in config.json model.safetensors tokenizer.json tokenizer_config.json special_tokens_map.json; do
             curl -fsSL --create-dirs -o model/$file https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/$file
         done",
    )?;
    Ok(Box::new(move |wreck_it| run(wreck_it, &folder)))
}

fn run(wreck_it: &Path, folder: &Path) -> Result<()> {
    let mut servers = Sandbox::without_repository(wreck_it);
    servers.set_env("OLLAMA_HOST", OLLAMA);
    servers.link_tool(&folder.join("ollama/bin/ollama"));
    servers.link_tool(&folder.join("llama/bin/llama-server"));
    let _ollama = serve(&servers, "ollama serve", OLLAMA);
    servers.write("Modelfile", &format!("FROM {}{MODELFILE}", folder.join("model").display()));
    servers.sh("ollama create smollm");
    attempt(wreck_it, "Ollama, found by itself", &format!("OLLAMA_HOST={OLLAMA} wreck-it run"))?;

    // Ollama has converted the model to GGUF.
    let gguf = r#""$(ollama show --modelfile smollm | sed -n 's/^FROM //p')""#;
    let _llama = serve(
        &servers,
        &format!("llama-server --model {gguf} --ctx-size 8192 --n-predict 100"),
        LLAMA_SERVER,
    );
    for provider in ["openai-compatible", "openai", "anthropic"] {
        let run = format!(
            "wreck-it run --model-provider {provider} --model smollm --api-endpoint http://{LLAMA_SERVER}/v1"
        );
        attempt(wreck_it, &format!("llama-server, as {provider}"), &run)?;
    }
    Ok(())
}

fn serve(servers: &Sandbox, command: &str, address: &str) -> Running {
    let server = servers.spawn(command);
    wait_until(command, || TcpStream::connect(address).is_ok());
    server
}

fn attempt(wreck_it: &Path, title: &str, command: &str) -> Result<()> {
    let repo = super::sandbox(wreck_it)?;
    let task = "Write add.sh, which prints the sum of its two arguments";
    repo.tasks_json(
        &json!([{"id": "a", "description": task, "verify": "test \"$(sh add.sh 20 22)\" = 42"}]),
    );
    repo.write(
        ".wreck-it/config.toml",
        "max_retries = 0\nagent_timeout_seconds = 240\nagents.default.max_turns = 3",
    );
    let run = repo.run(command);
    println!("\n=== {title}\n{}", run.output());
    // Counts that are not estimates come only with an answer that was read to its end.
    run.exits(1).says(" tokens in, ").never_says("estimated").never_says("gave up");
    ensure!(
        repo.landed().is_empty() && repo.statuses() == "a:failed",
        "{title}: {}",
        repo.statuses()
    );
    Ok(())
}
