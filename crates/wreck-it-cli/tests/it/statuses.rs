//! The task file belongs to the user, and the journal to wreck-it.

use serde_json::json;
use wreck_it_testkit::wait_until;

use crate::{RUN, WRITES_ITS_FILE, configure, kept, project};

/// Changes something on every start, so that a task can be done again.
const APPENDS: &str = "echo $ID >> log";

#[test]
fn files_that_share_ids_and_refilled_files_share_nothing_else() {
    let repo =
        project("1", r#"echo "secret plan $(wc -l < "$OUT/starts")"; [ $N = 1 ] || echo >> log"#);
    for (file, description) in
        [("tasks.json", "First"), ("other.json", "Second"), ("tasks.json", "Third")]
    {
        repo.write(file, &json!([{"id": "1", "description": description}]).to_string());
        repo.run(&format!("{RUN} -t {file}")).exits(0);
        assert!(!repo.prompt("1", 1).contains("secret plan"), "{description} inherited memory");
        assert_eq!(repo.prompt("1", 2).matches("secret plan").count(), 1);
    }
    assert_eq!(repo.sh("git log -3 --format=%s"), "Third\nSecond\nFirst");
    assert!(repo.read(".wreck-it-memory/1.md").contains("secret plan 5"));
    repo.run("wreck-it show 1").says("secret plan 5").never_says("secret plan 1");
}

#[test]
fn setting_a_task_back_to_pending_runs_it_again_with_fresh_attempts() {
    let repo = project("a b", &format!(r#"[ $ID = a -o -e "$OUT/mended" ] && {APPENDS}"#));
    configure(&repo, "max_retries = 0");
    repo.run(RUN).exits(1);
    repo.run(RUN).exits(1).says("wreck-it retry b");
    repo.sh(r#"sed -i 's/completed\|failed/pending/' tasks.json; touch "$OUT/mended""#);
    repo.run(RUN).exits(0);
    assert_eq!((repo.starts().as_str(), repo.landed().as_str()), ("a b a b", "a a b"));
}

#[test]
fn a_removed_task_that_completed_still_counts() {
    let repo = project("a b<a", WRITES_ITS_FILE);
    repo.run(&format!("{RUN} --max-iterations 1")).exits(3);
    repo.tasks("b<a");
    repo.run(RUN).exits(0);
    assert_eq!(repo.landed(), "a b");
}

#[test]
fn a_task_left_in_progress_is_picked_up() {
    let repo = project("", WRITES_ITS_FILE);
    repo.tasks_json(&json!([{"id": "a", "description": "Do a", "status": "in_progress"}]));
    repo.run("wreck-it status").says("the next takes it up");
    repo.run(RUN).exits(0);
    assert_eq!(repo.statuses(), "a:completed");
}

#[test]
fn a_status_write_changes_only_the_status() {
    let repo = project("", WRITES_ITS_FILE);
    let file = "\u{feff}// My plan\r\n[\r\n\t{ \"id\": 1, \"Status\" : \"TODO\", /* why */ \"description\": \"One\", \"owner\": {\"x\": 1.50} },\r\n]";
    repo.write("plans/real.json", file);
    repo.sh("chmod 600 plans/real.json; ln -sf plans/real.json tasks.json");
    repo.run(RUN).exits(0);
    assert_eq!(repo.read("plans/real.json"), file.replace("TODO", "completed"));
    assert!(
        repo.sh("test -L tasks.json && ls -lA plans")
            .lines()
            .skip(1)
            .all(|file| file.starts_with("-rw-------"))
    );
}

#[test]
fn a_tracked_file_stays_clean_during_the_run_and_gets_one_closing_commit() {
    let repo = project(
        "a b",
        &format!(
            r#"sleep 0.3; git -C "$REPO" status --porcelain >> "$OUT/dirt"; {WRITES_ITS_FILE}"#
        ),
    );
    repo.sh("git add tasks.json; git commit -qm Plan");
    repo.run(RUN).exits(0).never_says("not committed");
    assert_eq!(repo.sh(r#"cat "$OUT/dirt"; git status --porcelain"#), "");
    assert_eq!(repo.sh("git log -3 --format=%s"), "Record task statuses in tasks.json\nDo b\nDo a");
    repo.run("wreck-it status").says("landed as");

    repo.sh("wreck-it tasks add --id c 'Do c'");
    repo.run(RUN).exits(0).says("not committed: it has edits of yours");
    assert_eq!(repo.sh("git log -1 --format=%s; git status --porcelain"), "Do c\n M tasks.json");
    assert_eq!(repo.statuses(), "a:completed b:completed c:completed");
}

#[test]
fn edits_during_a_run_are_picked_up_and_never_overwritten() {
    let repo = project("a b c", &format!("[ $ID != a ] || await go; {WRITES_ITS_FILE}"));
    let run = repo.spawn(RUN);
    wait_until("a is in progress", || repo.statuses().starts_with("a:inprogress"));
    let good = repo.read("tasks.json");
    repo.write("tasks.json", "[{ half saved");
    run.wait_to_say("The run goes on with the tasks as they were");
    repo.write("tasks.json", &good.replace("Do c", "Do c, carefully"));
    repo.sh("wreck-it tasks set-status b skipped; for n in 1 2 3 4; do wreck-it tasks add \"More $n\" & done; wait");
    repo.signal("go");
    run.finish().exits(0);
    assert_eq!(
        repo.statuses(),
        "a:completed b:skipped c:completed 1:completed 2:completed 3:completed 4:completed"
    );
    assert!(repo.prompt("c", 1).contains("Do c, carefully"));
}

#[test]
fn rewording_a_running_task_starts_it_again() {
    let repo = project(
        "a",
        r#"echo > a.txt; grep -q differently "$OUT/prompt-a-1" || { touch "$OUT/working"; await never; }"#,
    );
    let run = repo.spawn(RUN);
    repo.wait_for("working");
    wait_until("a is in progress", || repo.statuses() == "a:inprogress");
    repo.write("tasks.json", &repo.read("tasks.json").replace("Do a", "Do a differently"));
    run.finish().exits(0).says("the task was changed meanwhile");
    assert_eq!(repo.sh("git log -1 --format=%s"), "Do a differently");
    assert_eq!(kept(&repo, "a").len(), 1);
}

#[test]
fn a_status_set_by_hand_is_never_shown_as_verified() {
    let repo = project("a b<a", WRITES_ITS_FILE);
    repo.sh("wreck-it tasks set-status a done");
    repo.run(&format!("{RUN} --verify-command true")).exits(0);
    assert_eq!(repo.starts(), "b");
    repo.run("wreck-it status").says("a  completed   marked so by hand, not verified here");
}

#[test]
fn a_check_that_is_added_during_an_attempt_applies_to_the_task() {
    let repo = project("a", r#"echo > a.txt; grep -q 'exit 7' "$OUT/prompt-a-1" || await never"#);
    let run = repo.spawn(RUN);
    wait_until("a is in progress", || repo.statuses() == "a:inprogress");
    repo.write(
        "tasks.json",
        &repo.read("tasks.json").replace(r#""id""#, r#""verify": "exit 7", "id""#),
    );
    run.finish().exits(1).says("`exit 7` failed");
}

#[test]
fn a_retry_leaves_a_tracked_file_to_the_closing_commit() {
    let repo = project("a", &format!(r#"[ -e "$OUT/mended" ] && {WRITES_ITS_FILE}"#));
    repo.run(&format!("git add tasks.json; git commit -qm Plan; {RUN}")).exits(1);
    repo.signal("mended");
    repo.run(&format!("wreck-it retry a && {RUN}")).exits(0);
    assert_eq!(
        (repo.statuses().as_str(), repo.sh("git status --porcelain").as_str()),
        ("a:completed", "")
    );
}
