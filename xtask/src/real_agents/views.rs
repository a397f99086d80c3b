//! The MCP server with the official SDK and Claude Code, and the graph with the real parsers.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wreck_it_testkit::{ModelServer, Sandbox, Turn};

use super::{Trial, programs};
use crate::shell::cached;

/// For each protocol version, an SDK that speaks it and how that opens a session.
const SDKS: &[(&str, &str, &str)] = &[
    (
        "2024-11-05",
        "1.1.3",
        "async with mcp.stdio_client(server) as pipes, mcp.ClientSession(*pipes) as client:\n        print((await client.initialize()).protocolVersion); extra = {}",
    ),
    (
        "2026-07-28",
        "2.4.1",
        "async with mcp.Client(server) as client:\n        print(client.protocol_version); extra = {'progress_callback': hear}",
    ),
];

/// The SDK checks each result against the tool's schema, where it knows of those.
const CLIENT: &str = r#"import asyncio, json, mcp, os, sys
async def hear(progress: float, total: float | None, message: str | None) -> None: print("progress", message)
async def main() -> None:
    arguments = ["mcp", "-t", "tasks.json", "-w", os.environ["REPO"], "--agent-command", "echo Hello > hello.md"]
    server = mcp.StdioServerParameters(command=sys.argv[1], args=arguments)
    OPEN
        print(len((await client.list_tools()).tools), "tools")
        for name, given in json.loads(sys.argv[2]):
            result = (await client.call_tool(name, given, **extra)).model_dump(by_alias=True)
            print(name, "refused" if result["isError"] else "ok", result["content"][0]["text"])
asyncio.run(main())"#;

const AWKWARD: &[&str] = &[
    "end",
    "graph",
    "a-->b",
    "a\"b\\",
    "x;y#1",
    "%%{init}%%",
    "<img src=x>",
    "`*a*` [b](c)",
    "$$x$$ &amp;",
    "fa:fa-car",
    "1. 修理 🚀",
    "o",
];

pub(super) fn install() -> Result<Trial> {
    let sdk = |&(_, version, _): &(&str, &str, &str)| {
        cached(
            &format!("mcp-{version}"),
            &format!(
                "python3 -m venv .; bin/pip install --quiet --disable-pip-version-check mcp=={version}"
            ),
        )
    };
    let sdks = SDKS.iter().map(sdk).collect::<Result<Vec<_>>>()?;
    let mermaid = cached("mermaid", "npm install --prefix . --no-audit --no-fund mermaid@13.0.0")?;
    let claude = programs::download()?.join("claude");
    Ok(Box::new(move |wreck_it| {
        sdks.iter().zip(SDKS).try_for_each(|(sdk, &(protocol, _, open))| {
            official_sdk(wreck_it, sdk, protocol, open)
        })?;
        claude_code(wreck_it, &claude)?;
        parsers(wreck_it, &mermaid.join("node_modules/mermaid/dist/mermaid.min.js"))
    }))
}

fn official_sdk(wreck_it: &Path, sdk: &Path, protocol: &str, open: &str) -> Result<()> {
    let mut repo = Sandbox::new(wreck_it);
    repo.tasks_json(&json!([{"id": "a", "description": "A", "outputs": [{"kind": "summary", "name": "hello", "path": "hello.md"}]}]));
    let calls = json!([
        ["add_task", {"id": "b", "description": "B", "depends_on": ["a"]}],
        ["add_task", {"id": "c", "description": "C", "verify": "true"}],
        ["trigger_iteration", {}],
        ["update_task_status", {"id": "b", "status": "skipped"}],
        ["answer_question", {"id": "b", "answer": "Yes"}],
        ["list_tasks", {}], ["get_task", {"id": "a"}], ["get_status", {}], ["list_artefacts", {}], ["read_artefact", {"key": "a/hello"}],
    ]);
    repo.set_env("CALLS", calls.to_string());
    repo.set_env("PYTHON", sdk.join("bin/python"));
    repo.write(repo.out.join("client.py"), &CLIENT.replace("OPEN", open));
    let run = repo.run(r#"cd / && "$PYTHON" "$OUT/client.py" "$(command -v wreck-it)" "$CALLS""#);
    println!("\n=== MCP {protocol}\n{}", run.output());
    let run =
        run.exits(0).says(protocol).says("9 tools").says("read_artefact ok {\"content\":\"Hello");
    ensure!(
        run.stdout.matches(" refused ").count() == 2
            && run.stdout.contains("\nprogress ") == open.contains("hear")
    );
    ensure!(repo.landed() == "a" && repo.statuses() == "a:completed b:skipped");
    Ok(())
}

fn claude_code(wreck_it: &Path, claude: &Path) -> Result<()> {
    let model = ModelServer::start(|request| match request.results.len() {
        _ if !request.tools.iter().any(|tool| tool.starts_with("mcp__")) => Turn::say("Done."),
        0 => {
            Turn::call("mcp__wreck-it__add_task", json!({"id": "b", "description": "From Claude"}))
        }
        1 => Turn::call("mcp__wreck-it__list_tasks", json!({})),
        _ => Turn::say(&request.results[1]),
    });
    let mut repo = programs::sandbox(wreck_it, claude, &model)?;
    // Otherwise the model is offered the server's tools only once it has searched for them.
    repo.set_env("ENABLE_TOOL_SEARCH", "false");
    repo.tasks("a");
    let run = repo.run(r#"claude mcp add wreck-it -- wreck-it mcp -w "$REPO" && claude mcp list && claude -p 'Add a task' --allowedTools mcp__wreck-it"#);
    println!("\n=== Claude Code as an MCP client\n{}", run.output());
    run.exits(0).says("Connected").says("From Claude");
    ensure!(repo.statuses() == "a:pending b:pending");
    Ok(())
}

/// Each parser draws the graph, and every id has to come out as the text that it is.
fn parsers(wreck_it: &Path, mermaid: &Path) -> Result<()> {
    let repo = Sandbox::new(wreck_it);
    let task = |(at, id): (usize, &&str)| json!({"id": id, "description": "Do it", "depends_on": &AWKWARD[at.saturating_sub(1)..at], "phase": 1 + at / 6});
    repo.tasks_json(&AWKWARD.iter().enumerate().map(task).collect());
    let [dot, chromium] = ["dot", "chromium"]
        .map(|tool| which::which(tool).with_context(|| format!("this needs `{tool}` on PATH")));
    repo.link_tool(&dot?);
    let drawn = repo.sh("wreck-it graph --format dot | dot -Tjson");

    let source = json!(repo.sh("wreck-it graph"));
    let script = format!(
        "mermaid.render('g', {source}).then(it => document.body.innerHTML = it.svg, error => document.body.innerText = error)"
    );
    repo.write(
        "page.html",
        &format!(
            "<meta charset=utf-8><body><script src='{}'></script><script>{script}</script>",
            mermaid.display()
        ),
    );
    // In the network namespace this is root, as which Chromium has no sandbox.
    let browser = format!(
        "PATH=/usr/bin:/bin '{}' --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking --virtual-time-budget=20000 --dump-dom",
        chromium?.display()
    );
    let page = repo.sh(&format!("{browser} page.html"));
    repo.sh("wreck-it report");
    let report = repo.sh(&format!("{browser} report.html"));
    for id in AWKWARD {
        let as_html =
            format!(">{}<", id.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
        ensure!(drawn.contains(&format!("\"text\": {}", json!(id))), "Graphviz lost {id}");
        ensure!(page.contains(&as_html), "Mermaid lost {id}");
        ensure!(report.contains(&as_html), "the report lost {id}");
    }
    println!("\n=== Graphviz, Mermaid and Chromium drew {} awkward ids as text", AWKWARD.len());
    Ok(())
}
