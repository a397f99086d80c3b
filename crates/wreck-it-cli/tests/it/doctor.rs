//! `wreck-it doctor`

use wreck_it_testkit::Sandbox;

use crate::{BINARY, WRITES_ITS_FILE, configure, project, set_check};

#[test]
fn a_sound_project_is_ready_and_nothing_is_run_or_changed() {
    let mut repo = project("a b", WRITES_ITS_FILE);
    set_check(&mut repo, r#"touch "$OUT/starts"; false"#);
    repo.script_tool("gemini", "");
    configure(&repo, "[agents.unused]\nprovider = 'codex'");
    let run = repo.run("ANTHROPIC_API_KEY=the-users-key wreck-it doctor").exits(0);
    let run = run.says("Tester <tester@example.com>").says("2 tasks to do").says("sh check.sh");
    run.says("note  agent unused")
        .says("bin/gemini")
        .says("ANTHROPIC_API_KEY")
        .never_says("the-users-key");
    assert!(!repo.out.join("starts").exists() && !repo.repo.join(".git/wreck-it").exists());
}

#[test]
fn every_fault_is_named_at_once_with_its_fix() {
    let repo = Sandbox::new(BINARY);
    repo.sh("rm ~/.gitconfig");
    configure(&repo, "jbos = 2");
    let run = repo.run("wreck-it doctor").exits(2).says("4 things to put right");
    let run = run.says("git config --global user.name").says("Did you mean \"jobs\"?");
    run.says("wreck-it init").says("set ANTHROPIC_API_KEY");

    Sandbox::without_repository(BINARY).run("wreck-it doctor").exits(2).says("git init");
}

#[test]
fn a_missing_agent_or_a_check_that_cannot_start_is_found() {
    let repo = Sandbox::new(BINARY);
    repo.tasks("a");
    repo.run("wreck-it doctor").exits(4).says("work lands unverified");
    repo.commit(&[("Cargo.toml", "[package]\nname = 'x'")]);
    repo.run("wreck-it doctor --agent-command true")
        .exits(2)
        .says("needs cargo, which is not on PATH");
    repo.run("wreck-it doctor --agent-command true --verify-command 'test -f x'").exits(0);
}
