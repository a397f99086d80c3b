//! Reading and editing `tasks.json`.

use wreck_it_core::{Status, StatusChange, Task, TaskSource};
use wreck_it_store::{Choice, Source};

const CLEAN: &str = r#"[{"id": "1", "description": "One", "status": "completed", "depends_on": ["0"], "phase": 2}]"#;

struct File {
    dir: tempfile::TempDir,
}

impl File {
    fn holding(bytes: impl AsRef<[u8]>) -> Self {
        let file = Self { dir: tempfile::tempdir().unwrap() };
        std::fs::write(file.path(), bytes).unwrap();
        file
    }

    fn path(&self) -> std::path::PathBuf {
        self.dir.path().join("tasks.json")
    }

    fn format(&self) -> std::sync::Arc<dyn TaskSource> {
        Source::chosen(self.dir.path(), &Choice::default()).format
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.path()).unwrap()
    }

    fn tasks(&self) -> Vec<Task> {
        self.format().read(&self.path()).unwrap().tasks
    }

    fn set(&self, changes: &[(&Task, Status)]) -> usize {
        let change = |&(task, to): &(&Task, Status)| StatusChange {
            task: task.id.clone(),
            fingerprint: task.fingerprint(),
            from: task.status,
            to,
            tries: None,
        };
        self.format()
            .write_statuses(&self.path(), &Vec::from_iter(changes.iter().map(change)))
            .unwrap()
            .len()
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_as_people_type_it_reads_like_a_clean_one() {
    let clean = File::holding(CLEAN).tasks();
    for (from, to) in [
        ("[{", "\u{feff}// plan\r\n[ /* first */ {"),
        ("2}]", "2,},]"),
        (r#""id": "1""#, r#""ID": 1"#),
        ("completed", "Done"),
        ("depends_on", "dependsOn"),
        ("depends_on", "dependencies"),
        (r#"["0"]"#, "0"),
        (": 2", r#": "2""#),
        (": 2", ": 2.0"),
        (": 2", r#": 2, "verify": null, "parent_id": "", "notes": {"any": ["thing"]}"#),
    ] {
        assert_eq!(File::holding(CLEAN.replace(from, to)).tasks(), clean, "{to}");
    }
    assert_eq!(File::holding(format!(r#"{{"name": "x", "tasks": {CLEAN}}}"#)).tasks(), clean);
}

#[test]
fn utf16_stays_utf16() {
    let file = File::holding(utf16(CLEAN));
    file.set(&[(&file.tasks()[0], Status::Failed)]);
    assert_eq!(file.bytes(), utf16(&CLEAN.replace("completed", "failed")));
}

#[test]
fn a_missing_status_is_added_in_the_files_own_layout() {
    for (before, after) in [
        (r#"[{"id":1,"description":"x"}]"#, r#"[{"id":1,"description":"x","status":"failed"}]"#),
        (
            "[{\r\n\t\"id\": 1,\r\n\r\n\t\"description\": \"x\",\r\n}]",
            "[{\r\n\t\"id\": 1,\r\n\r\n\t\"description\": \"x\",\r\n\t\"status\": \"failed\",\r\n}]",
        ),
        (
            "[{\n  \"id\": 1,\n  \"description\": \"x\" // why\n}]",
            "[{\n  \"id\": 1,\n  \"description\": \"x\", \"status\": \"failed\" // why\n}]",
        ),
    ] {
        let file = File::holding(before);
        file.set(&[(&file.tasks()[0], Status::Failed)]);
        assert_eq!(String::from_utf8(file.bytes()).unwrap(), after);
    }
}

#[test]
fn a_task_that_was_edited_since_it_was_read_is_left_alone() {
    let stale = File::holding(CLEAN).tasks();
    for edited in [CLEAN.replace("completed", "skipped"), CLEAN.replace("One", "Another")] {
        let file = File::holding(&edited);
        assert_eq!(file.set(&[(&stale[0], Status::Failed)]), 0);
        assert_eq!(file.bytes(), edited.as_bytes());
    }
}

#[test]
fn a_status_write_changes_nothing_else_whatever_the_layout() {
    const GAPS: &[&str] = &["", " ", "\n  ", "\r\n\t", " /* \"status\": \"x\" */ ", " // 修\n"];
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut before, mut after, mut wanted) = ("[".to_owned(), "[".to_owned(), Vec::new());
        for id in 0..random.usize(..6) {
            let mut fields = vec![
                format!(r#""id"~:~{id}"#),
                r#""description":~"é \"status\"""#.into(),
                r#""status"~:~"@""#.into(),
                r#""x":{"status":1}"#.into(),
            ];
            random.shuffle(&mut fields);
            let layout = format!("~{{~{}~}}~,", fields.join("~,~"));
            let object: String = layout
                .split('~')
                .flat_map(|piece| [piece, GAPS[random.usize(..GAPS.len())]])
                .collect();
            let [old, new] = [(); 2].map(|()| Status::ALL[random.usize(..Status::ALL.len())]);
            before += &object.replace('@', old.as_str());
            after += &object.replace('@', new.as_str());
            wanted.push(new);
        }
        let file = File::holding(before + "]");
        let tasks = file.tasks();
        file.set(&tasks.iter().zip(wanted).collect::<Vec<_>>());
        assert_eq!(String::from_utf8(file.bytes()).unwrap(), after + "]", "seed {seed}");
    }
}

#[test]
fn every_field_of_an_added_task_is_read_back() {
    let full = r#"[{"id": "a", "description": "x\n\"y\" \\ \u0001", "context": "y", "status": "skipped", "role": "ideas", "kind": "recurring",
        "cooldown_seconds": 1, "last_attempt_at": 2, "phase": 3, "depends_on": ["b"], "parent_id": "c", "priority": -4,
        "complexity": 5, "timeout_seconds": 6, "max_retries": 7, "acceptance_criteria": "d", "verify": "e", "may_edit": "f",
        "inputs": ["b/g"], "outputs": [{"kind": "json", "name": "h", "path": "i"}], "labels": ["j"], "agent": "codex", "prerequisite_of": ["k"], "generated_by": "planner", "runtime": "local"}]"#;
    let tasks = File::holding(full).tasks();
    let defaults = serde_json::json!(Task::new("z".parse().unwrap(), "z"));
    assert!(
        serde_json::json!(tasks[0])
            .as_object()
            .unwrap()
            .iter()
            .all(|(field, value)| *value != defaults[field])
    );

    let file = File::holding("[]");
    file.format().append(&file.path(), std::slice::from_ref(&tasks[0])).unwrap();
    assert_eq!(file.tasks(), tasks);
}

#[test]
fn input_past_the_limits_is_refused() {
    let huge = File::holding("");
    std::fs::File::options().write(true).open(huge.path()).unwrap().set_len(1 << 32).unwrap();
    for (file, message) in
        [(huge, "larger than 64 MB"), (File::holding("[".repeat(100_000)), "nesting depth")]
    {
        let problem = file.format().read(&file.path()).unwrap_err();
        assert!(problem.message.contains(message), "{problem}");
    }
}
