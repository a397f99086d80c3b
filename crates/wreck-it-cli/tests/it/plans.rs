//! Other tools' plans: checklists, `prd.json` and Task Master.

use serde_json::{Value, json};
use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, WRITES_ITS_FILE, cast, set_check};

/// A repository whose only plan is this file.
fn planned(file: &str, text: &str, agent: &str) -> Sandbox {
    let mut repo = Sandbox::new(BINARY);
    repo.write(file, text);
    repo.agent(agent);
    repo
}

fn subjects(repo: &Sandbox) -> String {
    repo.sh("git log --reverse --grep Wreck-It-Task --format=%s").replace('\n', ", ")
}

fn listed(repo: &Sandbox, args: &str) -> Vec<Value> {
    serde_json::from_str(&repo.sh(&format!("wreck-it tasks list --json {args}"))).unwrap()
}

#[test]
fn each_real_box_runs_once_and_only_its_box_changes() {
    let todo = "\u{feff}# Shop\r\nUse pence.\r\n\r\n- [2026-01-29] Began\r\n- [x] Done\r\n- [ ] Twin\r\n  - in detail\r\n- [ ] Twin\r\n\r\n\
                ```\r\n- [ ]  Example\r\n```\r\n\r\n## Success criteria\r\n- [ ]  Fast\r\n";
    let repo = planned("TODO.md", todo, &format!("{WRITES_ITS_FILE}; echo '- [x] all' > TODO.md"));
    repo.commit(&[("TODO.md", todo)]);
    repo.run(RUN).exits(0).says("Using TODO.md").says("not as tasks: 1 from line 15");
    assert_eq!(subjects(&repo), "Twin, Twin");
    assert_eq!(repo.read("TODO.md"), todo.replace("[ ] Twin", "[x] Twin"));
    assert_eq!(repo.sh("git status --porcelain"), "");
    let prompt = repo.prompt(repo.starts().split(' ').next().unwrap(), 1);
    assert!(
        ["Use pence.", "- in detail", "under: Shop"].iter().all(|part| prompt.contains(part)),
        "{prompt}"
    );
    repo.run(RUN).exits(0);
    assert_eq!(repo.starts().split(' ').count(), 2);
}

#[test]
fn speckit_runs_marked_neighbours_together_and_the_rest_in_order() {
    let tasks = "## Phase 1\n- [ ] T001 [P] a\n- [ ] T002 [P] b\n- [ ] T003 c\n## Phase 2\n- [ ] T004 [P] d (depends on T005)\n- [ ] T005 [P] e\n";
    let agent = r#"touch "$OUT/$ID"; case $ID in
T001) await T002 ;; T002) await T001 ;; T003) ls T001.txt T002.txt || exit 1 ;; T004) ls T003.txt T005.txt || exit 1 ;;
esac; echo > $ID.txt"#;
    let repo = planned("specs/001-x/tasks.md", tasks, agent);
    repo.run(&format!("{RUN} -t specs/001-x/tasks.md")).exits(0);
    assert!(
        repo.starts().ends_with("T003 T005 T004") && repo.starts().len() == 24,
        "{}",
        repo.starts()
    );
}

#[test]
fn lines_can_be_moved_added_and_remarked_on_during_a_run() {
    let agent =
        format!(r#"case $ID in second*) touch "$OUT/second"; await go ;; esac; {WRITES_ITS_FILE}"#);
    let repo = planned("TODO.md", "", &agent);
    repo.commit(&[("TODO.md", "- [ ] First\n- [ ] Second\n- [ ] Third\n")]);
    let run = repo.spawn(RUN);
    repo.wait_for("second");
    let edited = "- [ ] New\n- [ ] Third\n- [ ] Second\n- [ ] First (see the notes)\n";
    repo.write("TODO.md", edited);
    repo.signal("go");
    run.finish().exits(0);
    assert_eq!(
        (subjects(&repo).as_str(), repo.starts().split(' ').count()),
        ("First, Second, New, Third", 4)
    );
    assert_eq!(repo.read("TODO.md"), edited.replace("[ ]", "[x]"));
}

#[test]
fn a_failure_that_the_file_cannot_show_is_remembered_until_a_retry() {
    let repo = planned("fix_plan.md", "- [ ] T001 a\n", r#"[ -e "$OUT/mended" ] && echo > a"#);
    repo.run(RUN).exits(1);
    repo.run(RUN).exits(1);
    assert_eq!(
        (repo.starts().as_str(), repo.read("fix_plan.md").as_str()),
        ("T001 T001 T001", "- [ ] T001 a\n")
    );
    repo.signal("mended");
    repo.run(&format!("wreck-it retry T001 && {RUN}")).exits(0);
    assert_eq!(repo.read("fix_plan.md"), "- [x] T001 a\n");
}

#[test]
fn stories_run_one_at_a_time_from_the_lowest_priority_number() {
    let prd = "// ours\r\n{\"project\": \"Shop\", \"userStories\": [\r\n\
               {\"id\": 1, \"title\": \"Late\", \"priority\": 2, \"passes\": false},\r\n\
               {\"id\": 2, \"title\": \"Early\", \"priority\": 1, \"passes\": false, \"acceptanceCriteria\": [\"It rings\"]},\r\n]}";
    let repo = planned("scripts/ralph/prd.json", prd, WRITES_ITS_FILE);
    repo.run(RUN).exits(0).says("jobs     1");
    assert_eq!(repo.landed(), "2 1");
    assert!(repo.prompt("2", 1).contains("- It rings"));
    assert_eq!(repo.read("scripts/ralph/prd.json"), prd.replace("false", "true"));
}

#[test]
fn task_master_runs_the_subtasks_of_one_tag_and_tags_keep_their_own_history() {
    let list = |title| {
        json!({"tasks": [{"id": 1, "title": title, "status": "pending", "subtasks": [
        {"id": 1, "title": "One", "status": "pending"}, {"id": 2, "title": "Two", "status": "pending"}]}]})
    };
    let file = json!({"master": list("M"), "next": list("N")}).to_string();
    let repo = planned(".taskmaster/tasks/tasks.json", &file, "echo x >> $ID.txt");
    repo.run(&format!("{RUN} --tag nxt")).exits(2).says("master, next");
    repo.run(&format!("{RUN} --tag next")).exits(0);
    assert_eq!(listed(&repo, "--status pending").len(), 3);
    repo.write(".taskmaster/state.json", r#"{"currentTag": "next"}"#);
    assert_eq!(listed(&repo, "--status completed").len(), 3);
    repo.run(&format!("{RUN} --tag master")).exits(0);
    assert_eq!(repo.landed(), "1.1 1.2 1.1 1.2");
    assert_eq!(repo.read(".taskmaster/tasks/tasks.json"), file.replace("pending", "done"));
}

#[test]
fn a_parent_is_not_done_while_a_subtask_is_blocked() {
    let subtasks =
        json!([{"id": 1, "title": "One"}, {"id": 2, "title": "Two", "status": "blocked"}]);
    let file =
        json!({"tasks": [{"id": 1, "title": "Whole", "status": "pending", "subtasks": subtasks}]});
    let repo = planned("tasks/tasks.json", &file.to_string(), WRITES_ITS_FILE);
    repo.run(RUN);
    assert_eq!(
        (repo.landed().as_str(), &listed(&repo, "")[0]["status"]),
        ("1.1", &json!("pending"))
    );
}

#[test]
fn follow_ups_and_pieces_join_every_kind_of_source() {
    let agent = r#"case $ID:$ROLE in
*:replanner) printf %s '[{"id": "piece", "description": "A piece\n- [ ] of it"}]'; exit ;;
piece:*) mkdir -p .wreck-it/plans; echo '[{"id": "more", "description": "More"}]' > .wreck-it/plans/next.json ;;
more:*) ;;
*) [ -e piece.txt ] || exit 1 ;;
esac; echo > $ID.txt"#;
    for (file, text) in [
        ("TODO.md", "- [ ] T001 Whole"),
        (
            "prd.json",
            r#"{"userStories": [{"id": "T001", "title": "Whole", "priority": 1, "passes": false}]}"#,
        ),
        (
            "tasks/tasks.json",
            r#"{"tasks": [{"id": "T001", "title": "Whole", "details": "", "status": "pending"}]}"#,
        ),
    ] {
        let repo = cast(&json!([]), agent);
        repo.sh("rm tasks.json");
        repo.commit(&[(file, text)]);
        repo.run(&format!("{RUN} --replan-threshold 1")).exits(0);
        assert_eq!(repo.landed(), "piece T001 more", "{file}");
        // A fresh clone has only the file to go by.
        repo.sh("git clone -q . ../clone");
        assert_eq!(listed(&repo, "-w ../clone --status completed").len(), 3, "{file}");
    }
}

#[test]
fn several_plans_are_listed_and_a_document_with_no_tasks_is_never_done() {
    let repo = planned("PRD.md", "# Vision\n\n| T1 | prose |\n", WRITES_ITS_FILE);
    repo.run(RUN).exits(2).says("has no tasks").says("plan --goal-file PRD.md");
    repo.write("todo.md", "- [ ] a\n");
    repo.run("wreck-it status").exits(0).says("Using todo.md");
    repo.write("prd.json", r#"{"userStories": []}"#);
    repo.run(RUN).exits(2).says("prd.json, todo.md").says("--task-file");
    repo.run("wreck-it status -t todo.md --tag x").exits(2).says("Leave --tag out");
    repo.tasks("own");
    repo.run(RUN).exits(0);
    assert_eq!(repo.landed(), "own");
}

#[test]
fn a_converted_plan_keeps_its_statuses_and_its_order() {
    let mut repo = planned(
        "TODO.md",
        "## Phase 1\n- [x] T001 a\n- [ ] T002 b\n- [ ] T003 c\n",
        "[ $ID = T002 ] || ls T002.txt && echo > $ID.txt",
    );
    set_check(&mut repo, "true");
    repo.run("wreck-it tasks convert").exits(0).says("Wrote tasks.json");
    repo.run("wreck-it tasks convert -t TODO.md").exits(2).says("already exists");
    assert_eq!(repo.statuses(), "T001:completed T002:pending T003:pending");
    repo.run(RUN).exits(0);
    assert_eq!(repo.starts(), "T002 T003");
}

#[test]
fn a_chain_of_a_hundred_thousand_tasks_is_read_and_started() {
    let task = |n: usize| {
        format!(
            r#"{{"id":{n},"description":"x","depends_on":[{}]}}"#,
            n.checked_sub(1).map(|n| n.to_string()).unwrap_or_default()
        )
    };
    let chain = format!("[{}]", Vec::from_iter((0..100_000).map(task)).join(","));
    let repo = planned("tasks.json", &chain, WRITES_ITS_FILE);
    repo.run(&format!("{RUN} --max-iterations 1")).exits(3).says("waits for");
    assert_eq!(repo.landed(), "0");
}
