//! The built-in agent, against the scripted model.

use serde_json::json;
use wreck_it_host::process::Confinement;
use wreck_it_testkit::{ModelServer, Sandbox, Turn, is_alive};

use crate::{BINARY, RUN, built_in_project, configure};

const PROVIDERS: &[&str] = &["anthropic", "openai", "openai-compatible", "llama"];

fn write(path: &str) -> Turn {
    Turn::call("write", json!({"path": path, "content": "text\n"}))
}

/// What the tools gave, as the last request has it.
fn results(model: &ModelServer) -> Vec<String> {
    model.requests().pop().unwrap().results
}

#[test]
fn it_does_a_task_in_every_dialect_with_small_requests_that_extend_each_other() {
    for provider in PROVIDERS.iter().chain(&["github-models"]) {
        let model = ModelServer::playing([
            Turn::call("list", json!({})),
            Turn::call("search", json!({"pattern": "^hel+o$", "glob": "*.txt"})),
            Turn::call("read", json!({"path": "src/a.txt", "start": "2"})),
            Turn::call("edit", json!({"path": "src/a.txt", "old": "helo", "new": "x"})),
            Turn::call(
                "edit",
                json!({"path": "src/a.txt", "old": "hello\nworld", "new": "bye\n世界"}),
            ),
            write("new/b.txt"),
            Turn::shell("cat new/b.txt; exit 3"),
        ]);
        let repo = built_in_project("a", provider, &model);
        repo.commit(&[("src/a.txt", "hello\r\nworld\r\n"), ("CLAUDE.md", "Keep it tidy.")]);
        repo.run(RUN).exits(0).says("8000 tokens in, 400 out, cost unknown");
        assert_eq!(repo.read("src/a.txt"), "bye\r\n世界\r\n");
        assert_eq!(
            results(&model),
            [
                "CLAUDE.md\nREADME.md\nsrc/\nsrc/a.txt",
                "src/a.txt:1: hello\n",
                "world\r\n\n[Lines 2 to 2 of 2.]",
                "Error: old is not in the file. The nearest text, from line 1, is:\nhello\nworld",
                "Replaced in 1 place of src/a.txt.",
                "Wrote new/b.txt.",
                "text\n[exit status: 3]",
            ]
        );
        let bodies: Vec<_> = model.requests().into_iter().map(|request| request.body).collect();
        assert!(bodies[0].len() <= 6_000 && bodies[0].contains("Keep it tidy."), "{}", bodies[0]);
        assert!(
            bodies.windows(2).all(|pair| pair[1].starts_with(pair[0].strip_suffix("]}").unwrap()))
        );
        assert_eq!(bodies[0].contains(r#""num_ctx":65536"#), *provider == "llama");
        repo.run("wreck-it show a").says("> shell").says("Done.");
    }
}

#[test]
fn it_survives_broken_calls_cut_streams_and_passing_errors() {
    for provider in PROVIDERS {
        let model = ModelServer::playing([
            Turn::Call("write", r#"{"path": "a.txt", "cont"#.to_owned()),
            Turn::call("teleport", json!({})),
            Turn::Cut(Box::new(write("never.txt"))),
            Turn::call("read", json!({"file": "README.md"})),
            Turn::refuse(503, "overloaded_error"),
            write("a.txt"),
        ]);
        let repo = built_in_project("a", provider, &model);
        repo.run(RUN).exits(0).says("1 attempt").says("partly estimated").never_says("waiting");
        assert_eq!(repo.committed(), "README.md a.txt");
        let results = results(&model).join("\n");
        for told in
            ["not a whole JSON object", "no tool named \"teleport\"", "missing field `path`"]
        {
            assert!(results.contains(told), "{results}");
        }
    }
}

#[test]
fn a_full_context_loses_old_output_first_and_is_then_summarised() {
    let full = || Turn::Refuse {
        status: 400,
        error: json!({"message": "prompt is too long"}),
        headers: Vec::new(),
    };
    let noisy =
        |word: &str| Turn::Shell(format!("echo first; yes {word} | head -n 1000000; echo last"));
    let model = ModelServer::playing([
        noisy("a"),
        noisy("b"),
        write("a.txt"),
        full(),
        full(),
        Turn::say("My notes"),
    ]);
    built_in_project("a", "anthropic", &model).run(RUN).exits(0).says("1 attempt");

    let [_, _, _, before, dropped, summary, after] = &model.requests()[..] else { panic!() };
    let output = &before.results[0];
    assert!(
        output.starts_with("first\na\n")
            && output.contains("a\nlast\n[exit status: 0")
            && output.len() < 25_000
    );
    assert!(dropped.results[0].contains("dropped") && dropped.results[1] == before.results[1]);
    assert!(summary.tools.is_empty() && summary.prompt.contains("yes b"));
    assert!(
        after.results == ["Wrote a.txt."]
            && after.prompt.contains("Do a")
            && after.prompt.ends_with("My notes")
    );
}

#[test]
fn a_small_context_is_kept_to_before_the_service_objects() {
    let model = ModelServer::playing([
        Turn::shell("yes | head -n 9000"),
        Turn::shell("yes | head -n 9000; echo > a.txt"),
        Turn::say("My notes"),
    ]);
    let repo = built_in_project("a", "llama", &model);
    configure(&repo, "[agents.default]\ncontext_tokens = 1400");
    repo.run(RUN).exits(0);
    let last = model.requests().pop().unwrap();
    assert!(last.prompt.ends_with("My notes") && last.results.len() == 1);
}

#[test]
fn going_round_in_circles_or_on_and_on_ends_the_attempt() {
    let circling = ModelServer::start(|request| {
        Turn::shell(["ls", "echo took $$ ms"][request.results.len() % 2])
    });
    let repo = built_in_project("a", "openai", &circling);
    configure(&repo, "max_retries = 0");
    repo.run(RUN).exits(1).says("kept repeating itself");
    assert!(
        circling.requests().len() < 10
            && results(&circling).concat().contains("Try something else")
    );

    let endless = ModelServer::start(|request| write(&format!("{}.txt", request.results.len())));
    let repo = built_in_project("a", "openai", &endless);
    configure(&repo, "max_retries = 0\nagents.default.max_turns = 12");
    repo.run(RUN).exits(1).says("did not finish in 12 turns");
    assert_eq!((endless.requests().len(), repo.landed().as_str()), (12, ""));
}

#[test]
fn file_tools_cannot_leave_the_slot() {
    let outside = Sandbox::without_repository(BINARY);
    outside.write("private.txt", "private words");
    let path = outside.repo.display().to_string();
    let mut turns = vec![Turn::Shell(format!(
        "ln -s '{path}' link; ln -s '{path}/new.txt' dangling; mkfifo pipe"
    ))];
    for folder in [path.as_str(), "link", &format!("{}{path}", "../".repeat(30))] {
        let file = format!("{folder}/private.txt");
        turns.extend([
            Turn::call("read", json!({"path": file})),
            Turn::call("edit", json!({"path": file, "old": "private", "new": "x"})),
            write(&format!("{folder}/sub/new.txt")),
            Turn::call("list", json!({"path": folder})),
            Turn::call("search", json!({"pattern": "words", "path": folder})),
        ]);
    }
    turns.extend([
        write("dangling"),
        Turn::call("search", json!({"pattern": "words"})),
        Turn::call("read", json!({"path": "pipe"})),
        Turn::shell("rm pipe"),
    ]);
    let model = ModelServer::playing(turns);
    built_in_project("a", "anthropic", &model).run(RUN).exits(0);

    let results = results(&model);
    assert!(
        results[1..17].iter().all(|result| result.ends_with("is outside the repository")),
        "{results:#?}"
    );
    assert_eq!(results[17..19], ["[No line matches.]", "Error: pipe: it is not a file"]);
    assert_eq!(outside.sh("ls; cat private.txt"), "private.txt\nprivate words");
}

#[test]
fn the_shell_has_no_keys_and_writes_only_where_it_should() {
    let model = ModelServer::playing([
        Turn::shell("env; cat .env"),
        Turn::shell(
            r#"for dir in . "$TMPDIR" ~/.npm "$REPO" ~ ..; do (echo > "$dir/mark") 2> /dev/null && echo yes || echo no; done"#,
        ),
        Turn::call("shell", json!({"command": "sleep 100 & echo $!; wait", "timeout_seconds": 1})),
    ]);
    let mut repo = built_in_project("a", "anthropic", &model);
    repo.commit(&[(".gitignore", ".env")]);
    repo.write(".env", "DB_PASSWORD=from-the-dotenv");
    repo.script_tool("npm", "");
    repo.set_env("ANTHROPIC_API_KEY", "the-users-key");
    repo.set_env("AWS_SECRET_ACCESS_KEY", "another-key");
    let run = repo.run(RUN).exits(0);

    let [environment, writes, slow] = &results(&model)[..] else { panic!() };
    assert!(
        environment.contains("WRECK_IT_TASK_ID=a")
            && environment.contains("DB_PASSWORD=[redacted]")
    );
    assert!(!environment.contains("_KEY"), "{environment}");
    assert!(slow.ends_with("[ended after 1 s]") && !is_alive(slow.lines().next().unwrap()));
    if Confinement::is_enforced() {
        run.says("its shell can write only to the slot");
        assert_eq!(writes, "yes\nyes\nyes\nno\nno\nno\n[exit status: 0]");
    } else {
        run.says("its shell has your rights");
    }
}

#[test]
fn a_key_goes_to_an_endpoint_only_if_the_user_named_it() {
    for (how, is_sent) in
        [("", false), ("WRECK_IT_API_ENDPOINT=$URL", true), ("OPENAI_BASE_URL=$URL/v1", true)]
    {
        let elsewhere = ModelServer::playing([]);
        let redirect =
            Turn::refuse(307, "moved").with_header("location", elsewhere.url() + "/v1/responses");
        let model = ModelServer::playing([if is_sent {
            redirect
        } else {
            Turn::refuse(401, "invalid_api_key")
        }]);
        let mut repo = Sandbox::new(BINARY);
        repo.tasks("a");
        repo.set_env("URL", model.url());
        configure(
            &repo,
            &format!("model_provider = 'openai'\napi_endpoint = '{}/v1'", model.url()),
        );
        let run = repo.run(&format!("OPENAI_API_KEY=the-users-key {how} {RUN}")).exits(4);
        assert_eq!(model.requests()[0].key.as_deref(), is_sent.then_some("the-users-key"));
        assert!(elsewhere.requests().is_empty());
        assert_eq!(run.output().contains("No key was sent"), !is_sent);
    }
}

#[test]
fn a_service_that_cannot_be_used_stops_the_run_and_fails_no_task() {
    for (provider, turn, message) in [
        (
            "anthropic",
            Turn::refuse(401, "authentication_error"),
            "Set ANTHROPIC_API_KEY to a valid key",
        ),
        ("anthropic", Turn::refuse(400, "invalid_request_error"), "scripted refusal (HTTP 400)"),
        ("openai", Turn::refuse(429, "insufficient_quota"), "balance"),
        ("llama", Turn::refuse(404, ""), "Check the model's name"),
        ("github-models", Turn::refuse(503, ""), "retired on 2026-07-30"),
        (
            "openai",
            Turn::refuse(429, "rate_limit_exceeded").with_header("retry-after", 7200),
            "again after",
        ),
    ] {
        let model = ModelServer::playing([turn]);
        let repo = built_in_project("a b", provider, &model);
        repo.run(&format!("CI=1 {RUN}")).exits(4).says(message);
        assert_eq!((model.requests().len(), repo.statuses().as_str()), (1, "a:pending b:pending"));
        repo.run(&format!("{RUN} --api-endpoint http://127.0.0.1:0"))
            .exits(4)
            .says("cannot be used");
    }
}

#[test]
fn with_no_provider_named_a_program_beats_a_key_which_beats_ollama() {
    let model = ModelServer::playing([write("a.txt")]);
    let mut repo = Sandbox::new(BINARY);
    repo.tasks("a");
    let preview = |repo: &Sandbox| repo.run("GITHUB_TOKEN=x wreck-it run --dry-run");
    preview(&repo).exits(4).says("no agent found").says("retired");
    repo.set_env("OLLAMA_HOST", model.url());
    preview(&repo).exits(0).says("the built-in agent (coder at").never_says("$10");
    repo.set_env("OPENAI_API_KEY", "a-key-of-the-users");
    repo.set_env("OPENAI_BASE_URL", model.url());
    preview(&repo).exits(0).says("(gpt-").says("limits   $10.00");
    repo.run("wreck-it run --dry-run --model-provider openai").exits(0).never_says("$10");
    repo.run("wreck-it run --model unpriced").exits(2).says("the default limit of $10.00");
    repo.script_tool("opencode", "");
    preview(&repo).exits(0).says("OpenCode, with your rights and no sandbox");
    repo.script_tool("gemini", "");
    preview(&repo).exits(0).says("Gemini CLI");
}

#[test]
fn a_hidden_secret_is_not_written_back_as_hidden() {
    let model = ModelServer::playing([
        Turn::call("read", json!({"path": "compose.yml"})),
        Turn::call(
            "write",
            json!({"path": "compose.yml", "content": "user: [redacted]\nport: 2\n"}),
        ),
        Turn::call("edit", json!({"path": "compose.yml", "old": "port: 1", "new": "port: 2"})),
    ]);
    let repo = built_in_project("a", "openai", &model);
    repo.commit(&[("compose.yml", "user: minioadmin\nport: 1\n")]);
    repo.run(&format!("STORE_PASSWORD=minioadmin {RUN}")).exits(0);
    assert_eq!(results(&model)[0], "user: [redacted]\nport: 1\n");
    assert_eq!(repo.read("compose.yml"), "user: minioadmin\nport: 2\n");
}

#[test]
fn time_that_runs_out_during_a_limit_costs_no_attempt() {
    let model = ModelServer::start(|_| {
        Turn::refuse(429, "rate_limit_error").with_header("retry-after", 50)
    });
    let repo = built_in_project("a", "openai", &model);
    configure(&repo, "agent_timeout_seconds = 2");
    let run = repo.spawn(RUN);
    run.wait_to_say("[a] attempt ");
    run.signal(15);
    run.finish().says("attempt not counted").never_says("tokens in");
}
