//! `kill -9` or a full disk at any moment loses no finished task and repeats none.

use std::time::Duration;

use wreck_it_testkit::Sandbox;

use crate::processes::{LEAVES_CHILDREN, survivors};
use crate::{RUN, kept, project, set_check};

/// Doing a task twice would show. Task `a` fails its first check.
const AGENT: &str = "echo $ID >> $ID.txt; echo $ID > shared/$ID; [ $ID != a ] || echo $N > a.txt";

fn backlog(tasks: &str, tracked: bool) -> Sandbox {
    let mut repo = project(tasks, AGENT);
    repo.commit(&[("shared/a", "old\n"), ("mine", "1\n")]);
    set_check(&mut repo, "! grep -sx 1 a.txt");
    repo.sh(if tracked {
        "git add tasks.json; git commit -qm Plan; echo 2 > mine"
    } else {
        "echo 2 > mine"
    });
    repo
}

#[track_caller]
fn assert_parses(repo: &Sandbox) {
    let journal = repo.sh("cat .git/wreck-it/sources/*/journal.jsonl 2> /dev/null || true");
    journal.lines().for_each(|line| drop(serde_json::from_str::<serde_json::Value>(line).unwrap()));
}

#[track_caller]
fn assert_finishes_exactly_once(repo: &Sandbox, ids: &str, tracked: bool, context: &str) {
    let run = repo.run(RUN);
    let context = format!("{context}\n{}", run.output());
    assert_eq!(run.code, 0, "{context}");
    assert_parses(repo);
    let mut landed: Vec<_> = repo.landed().split(' ').map(str::to_owned).collect();
    landed.sort();
    assert_eq!(landed.join(" "), ids, "{context}");
    assert_eq!(repo.statuses(), ids.replace(' ', ":completed ") + ":completed", "{context}");
    assert_eq!(
        repo.sh("git status --porcelain; cat mine b.txt"),
        format!(" M mine\n{}2\nb", if tracked { "" } else { "?? tasks.json\n" }),
        "{context}"
    );
    repo.run("wreck-it status && git fsck --no-dangling").exits(0).never_says("by hand");
}

/// Fails a run at its first step, another at its second, and so on until one gets through.
fn fail_at_each_step(fault: &str, tracked: bool) {
    for step in 1.. {
        let repo = backlog("a b<a", tracked);
        let run =
            repo.run(&format!("WRECK_IT_FAULT={fault}:{step} exec {RUN}")).never_says("panic");
        if run.code == 0 {
            return assert!(step > 50, "the binary has only {step} fault points");
        }
        assert_parses(&repo);
        assert_finishes_exactly_once(
            &repo,
            "a b",
            tracked,
            &format!("{fault} at step {step}:\n{}", run.output()),
        );
    }
}

#[test]
fn killed_at_each_step_with_an_untracked_task_file() {
    fail_at_each_step("kill", false);
}

#[test]
fn killed_at_each_step_with_a_tracked_task_file() {
    fail_at_each_step("kill", true);
}

#[test]
fn the_disk_fills_at_each_step() {
    fail_at_each_step("full", true);
}

#[test]
fn killed_again_and_again_at_random_moments_with_four_jobs() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let tracked = random.bool();
        let repo = backlog("a b c<a d<b e f<c<d g h<e", tracked);
        for _ in 0..8 {
            let run = repo.spawn(&format!(
                "{RUN} --jobs 4 {}",
                if random.bool() { "--speculate" } else { "" }
            ));
            std::thread::sleep(Duration::from_millis(random.u64(20..200)));
            run.kill(random.bool());
            run.finish().never_says("panic");
            assert_parses(&repo);
        }
        assert_finishes_exactly_once(&repo, "a b c d e f g h", tracked, &format!("seed {seed}"));
    }
}

#[test]
fn an_agent_that_survived_is_stopped_first_and_its_work_is_kept() {
    let second = r#"for pid in $(cat "$OUT/pids"); do grep -s '^State:.[^Z]' /proc/$pid/status; done > a.txt; exit 0"#;
    let repo = project(
        "a",
        &format!(
            r#"if [ -e "$OUT/spawned" ]; then {second}; fi; echo precious > half; {LEAVES_CHILDREN}; wait"#
        ),
    );
    let run = repo.spawn(RUN);
    repo.wait_for("spawned");
    run.kill(false);
    run.finish();
    assert_eq!(survivors(&repo), 4);

    repo.run(RUN).exits(0).says("its run ended abruptly");
    assert_eq!((repo.read("a.txt").as_str(), repo.committed().as_str()), ("", "README.md a.txt"));
    assert_eq!(repo.sh(&format!("git show {}:half", kept(&repo, "a")[0])), "precious");
}

/// A run that dies, with its git, while that is half-way through updating the checkout.
fn killed_while_landing() -> Sandbox {
    let repo = project("a", "for file in 1 2.slow 3 4; do echo new > $file; done");
    repo.commit(&[(".gitattributes", "*.slow filter=slow\n"), ("2.slow", "old\n"), ("3", "old\n")]);
    repo.script_tool("slow", r#"[ "$PWD" != "$REPO" -o -e "$OUT/landing" ] || { touch "$OUT/landing"; sleep 600; }; cat"#);
    repo.sh("git config filter.slow.smudge slow; git config filter.slow.clean cat");
    let run = repo.spawn(RUN);
    repo.wait_for("landing");
    run.kill(true);
    run.finish();
    assert_eq!(repo.sh("ls .git/index.lock; cat 1 3"), ".git/index.lock\nnew\nold");
    repo
}

#[test]
fn a_half_updated_checkout_is_finished_without_the_agent() {
    let repo = killed_while_landing();
    repo.run(RUN).exits(0);
    assert_eq!((repo.starts().as_str(), repo.landed().as_str()), ("a", "a"));
    assert_eq!(
        repo.sh("git status --porcelain; cat 1 2.slow 3 4"),
        "?? tasks.json\nnew\nnew\nnew\nnew"
    );
}

#[test]
fn what_the_user_edits_after_a_crash_is_not_taken_for_debris() {
    let repo = killed_while_landing();
    repo.write("3", "mine\n");
    repo.run(RUN).exits(1).says("main-wreck-it");
    assert_eq!(repo.sh("git status --porcelain; cat 2.slow 3"), " M 3\n?? tasks.json\nold\nmine");
    assert_eq!(repo.starts(), "a");
}

#[test]
fn a_torn_last_line_of_the_journal_never_happened() {
    let repo = backlog("a b", false);
    repo.run(&format!("{RUN} --only a")).exits(0);
    repo.sh(r#"printf '{"at":"20' >> "$(ls .git/wreck-it/sources/*/journal.jsonl)""#);
    assert_finishes_exactly_once(&repo, "a b", false, "");
}
