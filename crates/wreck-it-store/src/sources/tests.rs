use std::time::{Duration, Instant};

use wreck_it_core::{Plan, Status, StatusChange, Task};

use super::document::{Document, Format};
use super::json::Json;
use super::markdown::{Checklist, Spec, spec_text};

const JSON: Json = Json { tag: None };

fn spec() -> Spec {
    Spec { id: "s".parse().unwrap() }
}

fn tasks(format: &impl Format, text: &str) -> Vec<Task> {
    let document = format.parse(text).unwrap_or_else(|fault| panic!("{fault:?} in:\n{text}"));
    document.items.into_iter().map(|item| item.task).collect()
}

/// Each task as `title:status@phase<needs^parent!priority`, less what is usual.
fn outline(format: &impl Format, text: &str) -> String {
    let tasks = tasks(format, text);
    Plan::new(tasks.clone(), |_| false).unwrap();
    let title = |task: &Task| task.description.lines().next().unwrap().to_owned();
    let named =
        |id: &wreck_it_core::TaskId| title(tasks.iter().find(|task| task.id == *id).unwrap());
    let line = |task: &Task| {
        let Task { status, phase, depends_on, parent_id, priority, .. } = task;
        let mut line = title(task);
        line.extend((*status != Status::Pending).then(|| format!(":{status}")));
        line.extend(phase.map(|phase| format!("@{phase}")));
        line.extend(depends_on.iter().map(|id| format!("<{}", named(id))));
        line.extend(parent_id.iter().map(|id| format!("^{}", named(id))));
        line.extend((*priority != 0).then(|| format!("!{priority}")));
        line
    };
    Vec::from_iter(tasks.iter().map(line)).join(" ")
}

#[test]
fn a_checklist_is_read_as_people_type_it() {
    for (text, expected) in [
        ("- [ ] a\n* [x] b\n+ [X] c\n1. [ ] d\n2) [-] e", "a b:completed c:completed d e:skipped"),
        (
            "-[ ] a\r- [] b\r[ ] c\r-\t[\u{a0}] d\r- [ x ] e\r- [~] f",
            "a b c d e:completed f:inprogress",
        ),
        (
            "```\n- [ ] no\n```\n~~~md\n- [ ] no\n~~~\n<!--\n- [ ] no\n-->\n> - [ ] no\n\n- [ ] a",
            "a",
        ),
        ("- [2026-01-29] no\n- [P] no\n- **[P]** no\n- [x](link) no\n- [ ]\n- [ ] a", "a"),
        ("## Success Criteria\n- [ ] no\n### More\n- [ ] no\n## Work\n- [ ] a", "a"),
        ("**Definition of done:**\n\n- [ ] no\n\nTasks:\n- [ ] a", "a"),
        ("- [ ] a\n  - Acceptance criteria:\n    - [ ] no\n  - [ ] b", "a b^a"),
        ("- [ ] a\n  **Acceptance criteria:**\n  - [ ] no\n- [ ] b", "a b"),
        ("- [x] a\n\t- [ ] b\n\t- [x] c\n- [ ] d", "a:completed b:skipped^a c:completed^a d"),
        (
            "## Future work\n- [ ] a\n## Future-proof it\n- [ ] b\n- [ ] c (out of scope)",
            "a:skipped b c (out of scope):skipped",
        ),
        ("## Low Priority\n- [ ] **a**\n## High Priority\n- [ ] b\n- [ ] [LOW] c", "a!-1 b!1 c!-1"),
        ("## Phase 1: x\n- [ ] a\n- [ ] b\n## 🎯 Phase 2\n- [ ] c", "a@1 b@1 c@2"),
        (
            "- [ ] T001 [P] a\n- [ ] T002 [P] [US1] b\n- [ ] T003 c\n- [ ] T004 [P] d\n# x\n- [ ] T005 [P] e",
            "a@1 b@1 c@2 d@3 e@4",
        ),
        (
            "- [ ] T001 a\n- [ ] T002 b\n- [ ] T003 c\n  (depends on T001-T002 and UTF-8)",
            "a b c<a<b",
        ),
        ("- [ ] T001 a\n  depends on T003\n- [ ] T002 [P] b\n- [ ] T003 [P] c", "a@2<c b@2 c@2"),
        (
            "- [ ] no\n### Task 1: a\n- [x] s\n- [ ] t\n### Task 2.5: b\n- [x] s\n### Task 3: c\ntext\n## Notes\n- [ ] no",
            "a b:completed c",
        ),
        ("### US-001: a\n**Acceptance Criteria:**\n- [ ] s\n## Chores\n- [ ] b", "a b"),
        (
            "Example:\n```\nx\n```\n- [ ] a\n\nAcceptance criteria:\n- [ ] no\n\n- [ ] b\n## Examples\n- [!] c",
            "a b c",
        ),
        (
            "### Task 1 - a\n- [ ] s\n### **Task 2: b**\n- [-] s\n- [x] t\n### ✅ Task 3 c\n- [x] s",
            "a b:completed c:completed",
        ),
        (
            "- [ ] a\n  - [x] b\n- [ ] c (deferred) wrapper\n- [ ] d [cancelled]",
            "a b:completed c (deferred) wrapper d [cancelled]",
        ),
        ("- [ ] T001 a, not after T002\n- [ ] T002 b", "a, not after T002 b"),
        ("### Task 1: no\nprose\n\n| T001 | no |", ""),
    ] {
        assert_eq!(outline(&Checklist, text), expected, "{text}");
    }
}

#[test]
fn a_lines_id_does_not_depend_on_its_place_its_box_or_its_details() {
    let ids = |text| {
        let mut ids = Vec::from_iter(
            tasks(&Checklist, text).iter().map(|it| (it.id.clone(), it.fingerprint().to_string())),
        );
        ids.sort();
        ids
    };
    let before =
        ids("# A\n- [ ] Fix login\n- [ ] Fix logout\n- [ ] Test\n# B\n- [ ] Test\n- [ ] Test");
    let after = ids(
        "# A\n- [x] Test\n* [x] Fix  logout <!-- soon -->\n  - why\n# B\n- [ ] Test\n- [ ] Test\n- [ ] Fix login",
    );
    assert_eq!(before, after);
    assert!(before.windows(2).all(|pair| pair[0].0 != pair[1].0));
}

#[test]
fn a_specs_status_is_read_as_its_author_meant_it() {
    use Status::{Completed, Pending, Skipped};
    for (text, expected) in [
        ("## Status: COMPLETE", Completed),
        ("**Status**: Complete  ", Completed),
        ("**Status:** **COMPLETE** (2026-01-02)", Completed),
        ("Status: ✅ SHIPPED in 1.2", Completed),
        ("| Status | Implemented |", Completed),
        ("## Status\n\nDone.", Completed),
        ("**Status**: COMPLETE (tests deferred)", Completed),
        ("**Status**: Draft\n## Body\nx\n## Status: COMPLETE", Completed),
        ("## Body\nx\n\nStatus: COMPLETE", Completed),
        ("**Status**: REVERTED - it broke", Skipped),
        ("## Status: COMPLETE (DEFERRED)", Skipped),
        ("Status: On hold", Skipped),
        ("**Status**: PROPOSED (P2)", Pending),
        ("**Status**: INCOMPLETE", Pending),
        ("> **Status**: Fully implemented", Completed),
        ("**Created**: today | **Status**: Draft → Complete", Completed),
        ("**Status:** ✅", Completed),
        ("Status: Complete (partial refunds included)", Completed),
        ("## Overview\n- Status: Completed\n## Status\nCancelled orders are grey", Pending),
        ("## Status\n- [ ] Implemented", Pending),
        ("Status: [ ] Complete", Pending),
        ("Status: ~~Complete~~ Reopened", Pending),
        ("Status: Implemented (backend only)", Pending),
        ("Status: Done: 2 of 5", Pending),
        ("Status: In Progress (deferred: dark mode)", Pending),
        ("**Status**: Not complete", Pending),
        ("**Status**: Implemented partially", Pending),
        ("```\nStatus: COMPLETE\n```", Pending),
        ("## Services\n- Status: Done", Pending),
        ("**Status**: Draft\n## A\n**Status**: COMPLETE\n## B", Pending),
    ] {
        assert_eq!(tasks(&spec(), &format!("# Title\n\n{text}\n"))[0].status, expected, "{text}");
    }
}

#[test]
fn a_spec_gives_its_title_its_criteria_and_its_tries() {
    for counter in
        ["<!-- NR_OF_TRIES: 4 -->", "NR_OF_TRIES=4", "## NR_OF_TRIES: 4", "**NR_OF_TRIES**: 4"]
    {
        let text = format!(
            "# Feature Specification: Carts\n## Goals\n- no\n## Acceptance Criteria\n- [ ] a\n  too\n### More\n1. b\n## End\n- no\n\n{counter}"
        );
        let task = &tasks(&spec(), &text)[0];
        assert!(
            task.description.starts_with("Carts\n\n## Goals")
                && !task.description.contains("TRIES")
        );
        assert_eq!(
            (task.acceptance_criteria.join(","), task.origin.tries),
            ("a too,b".into(), Some(4))
        );
    }
}

#[test]
fn other_tools_json_is_read_in_its_variants() {
    for (text, expected) in [
        (
            r#"{"userStories": [{"id": "1", "title": "a", "priority": 2, "passes": true}, {"id": 2, "title": "b", "priority": 1}]}"#,
            "a:completed b!1",
        ),
        (
            r#"{"user_stories": [{"id": "x", "Title": "a", "passes": "false", "role": "admin"}, {"id": "y", "title": "b", "dependsOn": "x", "notes": null}]}"#,
            "a b<a",
        ),
        (
            r#"[{"category": "c", "description": "a", "steps": ["s"], "complete": true}, {"description": "b", "complete": false}]"#,
            "a:completed b",
        ),
        (
            r#"{"tasks": [{"title": "a", "completed": false}, {"title": "b", "parallel_group": 1}, {"title": "c", "parallel_group": 1}]}"#,
            "a@1 b@2 c@2",
        ),
        (
            r#"{"tasks": [{"id": 1, "title": "a", "details": "", "status": "review", "priority": "high"}, {"id": "2", "title": "b", "dependencies": [1]}]}"#,
            "a:skipped!1 b<a",
        ),
        (
            r#"{"other": {"tasks": []}, "master": {"tasks": [
                {"id": 1, "title": "a", "status": "done", "subtasks": [{"id": 1, "title": "b", "parentId": "undefined"}]},
                {"id": 2, "title": "c", "subtasks": [{"id": 1, "title": "d", "dependencies": ["1.1"]}, {"id": 2, "title": "e", "dependencies": [1]}]},
                {"id": 3, "title": "f", "subtasks": [{"id": "x", "title": "g"}, {"id": "y", "title": "h"}]},
                {"id": 4, "title": "i", "dependencies": ["x", 2.2]}]}}"#,
            "a:completed b:skipped^a c d<b^c e<d^c f g^f h<g^f i<g<e",
        ),
        (r#"{"tasks": [{"id": 1, "title": "no", "description": "a", "priority": 5}]}"#, "a!5"),
    ] {
        assert_eq!(outline(&JSON, text), expected, "{text}");
    }
}

#[test]
fn what_cannot_be_understood_is_refused_with_its_line() {
    let refusal = |parsed: Result<Document, _>, text| {
        super::document::Fault::locate(parsed.unwrap_err(), "f", text).with_fix()
    };
    for (text, expected) in [
        (
            "{\"userStories\": [\n{\"title\": \"a\", \"dependOn\": []}]}",
            "f:2: \"dependOn\" is not a task field",
        ),
        (r#"{"userStories": [{"title": "a", "passes": "mostly"}]}"#, "true or false"),
        (r#"{"a": {"tasks": []}, "b": {"tasks": []}}"#, "--tag: a, b"),
    ] {
        assert!(refusal(JSON.parse(text), text).contains(expected), "{text}");
    }
    for (text, expected) in [
        ("- [ ] a\n\n```\n- [ ] b\n", "f:4: this box is inside a code fence"),
        ("\n- [ ] a <!-- wreck-it: {verify} -->", "f:2: this is not valid JSON"),
    ] {
        assert!(refusal(Checklist.parse(text), text).contains(expected), "{text}");
    }
    let many = "- [ ] a\n".repeat(250_001);
    assert!(refusal(Checklist.parse(&many), &many).contains("over 250000 tasks"));
}

fn changes(tasks: &[Task], mut to: impl FnMut(&Task) -> Status) -> Vec<StatusChange> {
    let change = |task: &Task| StatusChange {
        task: task.id.clone(),
        fingerprint: task.fingerprint(),
        from: task.status,
        to: task.origin.marks.show(to(task)),
        tries: task.origin.tries.map(|tries| tries + 1),
    };
    tasks.iter().map(change).collect()
}

/// `piece` is one task, with `@` for its status, `§` for its number and `~` for any of `gaps`.
/// `words` are for a pending task and for a completed one.
fn check_writes(
    format: &impl Format,
    [head, piece, tail]: [&str; 3],
    words: [&str; 2],
    gaps: &[&str],
    most: usize,
) {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut texts, mut wanted) = ([head.to_owned(), head.to_owned()], Vec::new());
        for number in 0..random.usize(1..=most) {
            let laid_out: String = piece
                .split('~')
                .flat_map(|part| [part, gaps[random.usize(..gaps.len())]])
                .collect();
            let done = [random.bool(), random.bool()];
            for (text, is_done) in texts.iter_mut().zip(done) {
                *text += &laid_out
                    .replace('@', words[usize::from(is_done)])
                    .replace('§', &number.to_string());
            }
            wanted.push(if done[1] { Status::Completed } else { Status::Pending });
        }
        let line_end = ["\n", "\r\n"][random.usize(..2)];
        let [before, after] = texts.map(|text| (text + tail).replace('\n', line_end));
        let mut next = wanted.iter();
        let mut changes = changes(&tasks(format, &before), |_| *next.next().unwrap());
        changes.iter_mut().for_each(|change| change.tries = None);
        assert_eq!(
            format.parse(&before).unwrap().marked(&before, &changes).0,
            after,
            "seed {seed}"
        );
        assert_eq!(Vec::from_iter(tasks(format, &after).iter().map(|task| task.status)), wanted);
    }
}

#[test]
fn in_each_format_a_status_write_changes_nothing_else_and_is_read_back() {
    let json = ["", " ", "\n  ", " /* \"passes\": true */ ", " // 修 \"status\": \"done\"\n"];
    let story =
        r#"{~"id": §,~"passes"~:~@~,"title":~"é \"passes\": false","x":{"passes":false}}~,"#;
    check_writes(&JSON, [r#"{"userStories": ["#, story, "]}"], ["false", "true"], &json, 6);
    let task = r#"{~"id": §,~"title": "t",~"status"~:~"@"~,"x":{"status":"done"}~}~,"#;
    check_writes(&JSON, [r#"{"master": {"tasks": ["#, task, "]}}"], ["pending", "done"], &json, 6);
    let markdown = [
        "",
        "\n",
        "\n## 修\n",
        "  - detail [x]\n",
        "\n```\n- [ ] a\n```\n",
        "\n<!-- - [x] b -->\n",
    ];
    check_writes(&Checklist, ["", "~- [@] é [ ] twin  \n", ""], [" ", "x"], &markdown, 6);
    check_writes(
        &Checklist,
        ["", "### Task §: t\n~- [@] a\n", ""],
        [" ", "x"],
        &["", "\ntext [ ]\n"],
        6,
    );
    let prose = ["", "\n", "**Created**: 修\n", "\n```\nStatus: COMPLETE\n```\n"];
    check_writes(
        &spec(),
        ["# T\n", "~**Status**: **@** (note)  \n~", "## B\n- Status: x"],
        ["PENDING", "COMPLETE"],
        &prose,
        1,
    );
}

#[test]
fn a_spec_with_no_status_and_no_counter_gets_both() {
    let before = "# T\r\n\r\nBody";
    let changes = changes(&tasks(&spec(), before), |_| Status::Completed);
    let after = spec().parse(before).unwrap().marked(before, &changes).0;
    assert_eq!(
        after,
        "# T\r\n\r\n## Status: COMPLETE\r\n\r\nBody\r\n\r\n<!-- NR_OF_TRIES: 1 -->\r\n"
    );
}

#[test]
fn text_that_only_mentions_a_status_is_never_written_over() {
    for text in [
        "- status: `queued` or `failed`",
        "| Status | Owner |",
        "## Status\n- Status codes are here",
    ] {
        let before = format!("# T\n\n{text}\n");
        let changes = changes(&tasks(&spec(), &before), |_| Status::Completed);
        let after = spec().parse(&before).unwrap().marked(&before, &changes).0;
        assert!(after.starts_with(&format!("# T\n\n## Status: COMPLETE\n\n{text}\n")), "{after}");
    }
}

#[test]
fn an_added_task_is_read_back_whatever_its_text() {
    fn appended(format: &impl Format, text: &str, task: &Task) -> Task {
        tasks(format, &format.append(text, &[task]).unwrap()).pop().unwrap()
    }
    for description in [
        "T001 [P] Plain (future), depends on T999",
        "a --> <!-- b #\n- [ ] c\n```\n## Status: COMPLETE\r<!-- NR_OF_TRIES: 9 -->\n> d",
        "Status: COMPLETE\nStatus: COMPLETE",
    ] {
        let own = r#"[{"id": "a --> b", "description": "x", "verify": "a > b", "depends_on": ["1"], "phase": 2,
            "acceptance_criteria": ["c"], "prerequisite_of": ["2"], "generated_by": "replanner", "labels": ["l"]}]"#;
        let task = Task { description: description.to_owned(), ..tasks(&JSON, own).remove(0) };
        for found in [
            appended(&Checklist, "## Success criteria\r\n- [ ] x", &task),
            appended(&Checklist, "### Task 1: x\n- [ ] y\n", &task),
            appended(
                &JSON,
                r#"{"userStories": [{"title": "x", "priority": 3, "passes": true}]}"#,
                &task,
            ),
            appended(&JSON, r#"{"master": {"tasks": []}}"#, &task),
            tasks(&spec(), &spec_text(&task)).remove(0),
        ] {
            assert_eq!(found.fingerprint(), task.fingerprint(), "{found:?}");
            assert_eq!(
                Task {
                    description: task.description.clone(),
                    origin: task.origin.clone(),
                    ..found
                },
                task
            );
        }
    }
}

/// Damages a text at random. Whatever can still be read must survive a write of its statuses.
/// `MUTATE_SECONDS` makes it go on for that long.
fn mutate(format: &impl Format, seeds: &[&str]) {
    const SCRAPS: &[&str] = &[
        "\n", "\r", "\r\n", "  ", "\t", "修", "é", "#", "## ", "```", "~~~", "<!--", "-->",
        "- [ ] ", "[x]", "---\n", "===\n", "> ", "**", "|", ":", "Status: ", "(", ")", "✅", "\"",
        ",", "{", "}", "[", "]", "null", "1", ".", "\u{a0}", "\u{2028}", "\0",
    ];
    let seconds = std::env::var("MUTATE_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    for seed in (0..).take_while(|&seed| seed < 2_000 || Instant::now() < deadline) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = seeds[random.usize(..seeds.len())].to_owned();
        for _ in 0..random.usize(1..6) {
            let mut span = |most: usize| {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                start..text.floor_char_boundary(start + random.usize(..most))
            };
            let (cut, copied) = (span(5), text[span(40)].to_owned());
            text.replace_range(
                cut,
                if random.bool() { &copied } else { SCRAPS[random.usize(..SCRAPS.len())] },
            );
        }
        let Ok(document) = format.parse(&text) else { continue };
        let before = tasks(format, &text);
        if Plan::new(before.clone(), |_| true).is_err() {
            continue;
        }
        let marked = document.marked(&text, &changes(&before, |_| Status::Completed)).0;
        let gist = |task: &Task, status| (task.id.clone(), task.fingerprint(), status);
        let after =
            Vec::from_iter(tasks(format, &marked).iter().map(|task| gist(task, task.status)));
        let expected = Vec::from_iter(before.iter().map(|task| gist(task, Status::Completed)));
        assert_eq!(after, expected, "seed {seed}: {text:?} became {marked:?}");
        assert_eq!(document.listing("f", &text).tasks, before);
    }
}

#[test]
fn mutated_json_is_read_or_refused() {
    mutate(
        &JSON,
        &[
            r#"[{"id": 1, "description": "a", "outputs": [{"name": "n", "path": "p"}]}, /* c */ {"id": "b", "description": "b", "status": "todo", "inputs": "1/n",}]"#,
            r#"{"name": "n", "userStories": [{"id": "a", "title": "t", "priority": 1.5, "passes": false, "acceptanceCriteria": [{"a": "b"}]}, {"title": "u", "parallel_group": 1}]}"#,
            r#"{"master": {"tasks": [{"id": 1, "title": "t", "subtasks": [{"id": 1, "title": "s", "status": "done"}, {"id": 2, "title": "u", "dependencies": [1]}]}]}}"#,
        ],
    );
}

#[test]
fn mutated_checklists_are_read_or_refused() {
    mutate(
        &Checklist,
        &[
            "# T\n## Phase 1\n- [ ] T001 [P] **a** (depends on T002)\n  - [x] b\n  Acceptance criteria:\n  - c\n- [ ] T002 é\n```\n- [ ] no\n```\n",
            "### Task 1: a\n- [ ] s\n### Task 2: b\ntext\n## Later\n1. [ ] c <!-- wreck-it: {\"id\": \"c\"} -->\n  > d\n",
        ],
    );
}

#[test]
fn mutated_specs_are_read_or_refused() {
    mutate(
        &spec(),
        &[
            "# Spec: T\n\n**Status**: Draft (é)\n\n## Acceptance Criteria\n- [ ] a\n```\nx\n```\n<!-- NR_OF_TRIES: 2 -->\n",
            "---\nstatus: on hold\n---\nT\n===\n## Status\n\nIn progress\n",
            "Just words",
        ],
    );
}
