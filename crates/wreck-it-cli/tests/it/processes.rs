//! Signals, time limits, and programs that behave badly.

use serde_json::json;
use wreck_it_testkit::{Sandbox, is_alive};

use crate::{RUN, WRITES_ITS_FILE, configure, kept, project, set_check};

/// Starts a plain child, an orphan in its own session that ignores TERM, and one with no environment.
pub(crate) const LEAVES_CHILDREN: &str = r#"sleep 600 & echo $! >> "$OUT/pids"
    (setsid sh -c 'trap "" TERM HUP INT; echo $$ >> "$OUT/pids"; touch "$OUT/stubborn"; exec sleep 600' &)
    env -i "$(command -v sleep)" 600 & echo $! >> "$OUT/pids"
    echo $$ >> "$OUT/pids"; await stubborn; touch "$OUT/spawned""#;

pub(crate) fn survivors(repo: &Sandbox) -> usize {
    repo.read(repo.out.join("pids")).lines().filter(|pid| is_alive(pid)).count()
}

#[test]
fn no_process_outlives_an_interrupted_run_and_the_same_command_resumes() {
    for (signal, code) in [(2, 130), (15, 143), (1, 129)] {
        let agent = format!(
            r#"if [ -e "$OUT/spawned" ]; then ls > a.txt; exit; fi; echo > half; {LEAVES_CHILDREN}; wait"#
        );
        let repo = project("a", &agent);
        let run = repo.spawn(&format!("env --default-signal {RUN}"));
        repo.wait_for("spawned");
        assert_eq!(survivors(&repo), 4);
        run.signal(signal);
        run.finish().exits(code).says("Interrupted");
        assert_eq!((survivors(&repo), repo.statuses().as_str()), (0, "a:pending"));

        repo.sh(&format!("git cat-file -e {}:half", kept(&repo, "a")[0]));
        repo.run(RUN).exits(0).says("attempt 1 of 3");
        assert_eq!(repo.committed(), "README.md a.txt", "it starts again clean");
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let repo = project("a", &format!(r#"touch "$OUT/working"; await go; {WRITES_ITS_FILE}"#));
    let run = repo.spawn(&format!("nohup {RUN}"));
    repo.wait_for("working");
    run.signal(1);
    repo.signal("go");
    run.finish().exits(0);
}

#[test]
fn servers_left_holding_stdout_and_checks_that_read_stdin_hang_nothing() {
    let mut repo = project("a", &format!("{LEAVES_CHILDREN}; yes & {WRITES_ITS_FILE}"));
    set_check(&mut repo, r#"cat; sleep 600 & echo $! >> "$OUT/pids""#);
    repo.run(&format!("yes | {RUN}")).exits(0);
    assert_eq!((survivors(&repo), repo.landed().as_str()), (0, "a"));
}

#[test]
fn overrunning_a_time_limit_fails_only_that_attempt() {
    let agent = r#"echo $N > $ID.txt; [ $ID$N != agent1 ] || { echo $$ >> "$OUT/pids"; echo thinking; exec sleep 600; }"#;
    let mut repo = project("", agent);
    repo.tasks_json(&json!([{"id": "agent", "description": "a", "timeout_seconds": 2}, {"id": "check", "description": "c"}]));
    set_check(
        &mut repo,
        r#"! grep -qs 1 check.txt || { echo $$ >> "$OUT/pids"; exec sleep 600; }"#,
    );
    configure(&repo, "verify_timeout_seconds = 2");
    repo.run(RUN)
        .exits(0)
        .says("the agent timed out after 2 s")
        .says("`sh check.sh` timed out after 2 s");
    assert_eq!((survivors(&repo), repo.starts().as_str()), (0, "agent agent check check"));
    assert!(repo.prompt("agent", 2).contains("thinking"));
}

#[test]
fn a_huge_task_arrives_whole_and_need_not_be_read() {
    let repo = project("", WRITES_ITS_FILE);
    let description = format!("Start {} end", "word ".repeat(60_000));
    repo.tasks_json(
        &json!([{"id": "a", "description": description}, {"id": "b", "description": description}]),
    );
    repo.run(&format!("{RUN} --only a")).exits(0);
    assert!(repo.prompt("a", 1).contains(&description));
    repo.run(&format!("{RUN} --agent-command 'yes | head -c 1000000; echo > b.txt'")).exits(0);
    assert!(repo.sh("git log -1 --format=%B").len() < 5_000);
}

#[test]
fn a_flood_of_output_leaves_memory_and_disk_flat() {
    let flood = r#"peak() { grep VmHWM /proc/$WRECK_IT_PID/status | tr -dc 0-9 > "$OUT/$1"; }; peak before
        yes 'a line of output' | head -c 250000000; head -c 250000000 /dev/zero >&2; peak after; echo > a.txt; echo 'last words'"#;
    let mut repo = project("a", flood);
    repo.set_env("SOME_TOKEN", "not-in-the-output");
    repo.run(&format!("WRECK_IT_PID=$$ exec {RUN}")).exits(0);
    let kilobytes = |name| repo.read(repo.out.join(name)).parse::<u64>().unwrap();
    assert!(kilobytes("after") < kilobytes("before") + 20_000);
    let transcript = repo.sh("cat .git/wreck-it/sources/*/attempts/1/transcript.log");
    assert!(transcript.len() < 3_000_000 && transcript.contains("last words"));
}

#[test]
fn awkward_ids_and_output_stay_text() {
    let ids = ["../../x", "a b", "修理 🚀", "-rf", "$(touch pwned)", "A.lock", "::error::"];
    let agent = r#"printf '\377\376 修 \033[2J\033]0;title\007\n::error::boom\n##[error]x\n'
        echo "$ID" >> "$(printf 'log \377')"; [ $N = 2 ]"#;
    let repo = project("", agent);
    repo.tasks_json(
        &ids.map(|id| json!({"id": id, "description": format!("Do \u{1b}[31m{id}")})).into(),
    );
    let run = repo.run(RUN).exits(0);
    assert_eq!(repo.landed(), ids.join(" "));
    assert_eq!(
        repo.sh("ls -A .wreck-it-memory | wc -l; ls .. | wc -l; git status --porcelain"),
        "8\n4\n?? tasks.json"
    );

    let shown = repo
        .sh("wreck-it show '../../x'; wreck-it show -- -rf; wreck-it status; wreck-it tasks list");
    for output in [run.output(), shown] {
        assert!(
            output.contains('修')
                && !output.contains(['\u{1b}', '\u{7}'])
                && !output.contains("##["),
            "{output}"
        );
        assert!(output.lines().all(|line| !line.trim_start().starts_with("::")), "{output}");
    }
}

#[test]
fn a_second_run_is_refused_and_names_the_first() {
    let repo = project("a", &format!(r#"touch "$OUT/working"; await go; {WRITES_ITS_FILE}"#));
    let first = repo.spawn(RUN);
    repo.wait_for("working");
    let process = format!("process {}", first.pid());
    repo.run(RUN).exits(2).says("another run is working on tasks.json").says(&process);
    repo.run("wreck-it status").says(&process).says("attempt 1 is under way");
    repo.run("wreck-it clean").says("Left 1 slot that a run is using.");
    repo.signal("go");
    first.finish().exits(0);
    assert_eq!(repo.starts(), "a");
}

#[test]
fn a_closed_stdout_does_not_cut_the_run_short() {
    let repo = project("a b", WRITES_ITS_FILE);
    repo.run(&format!("{RUN} | head -n 1")).never_says("panic");
    assert_eq!(repo.statuses(), "a:completed b:completed");
}

#[test]
fn work_that_an_interrupted_agent_had_stashed_is_kept() {
    let repo = project(
        "a",
        r#"echo precious > README.md; git stash -q; touch "$OUT/testing"; await never"#,
    );
    let run = repo.spawn(RUN);
    repo.wait_for("testing");
    run.signal(15);
    run.finish().exits(143);
    assert_eq!(repo.sh(&format!("git show {}:README.md", kept(&repo, "a")[0])), "precious");
}

#[test]
fn the_closing_commit_and_the_last_push_can_be_interrupted() {
    for hook in ["pre-commit", "pre-push"] {
        let repo = project("a", WRITES_ITS_FILE);
        repo.sh(r#"git add tasks.json; git commit -qm Plan; git init -q --bare "$OUT/remote"; git remote add origin "$OUT/remote""#);
        let stalls = r#"! grep -q completed tasks.json || { echo $$ > "$OUT/pids"; touch "$OUT/stalled"; exec sleep 600; }"#;
        repo.write(format!(".git/hooks/{hook}"), &format!("#!/bin/sh\n{stalls}\n"));
        let run = repo.spawn(&format!("{RUN} --push"));
        repo.wait_for("stalled");
        run.signal(15);
        run.finish().exits(143);
        assert_eq!((survivors(&repo), repo.statuses().as_str()), (0, "a:completed"), "{hook}");
    }
}
