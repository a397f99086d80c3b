//! The Gas Town runtime, with scripted stand-ins for `bd` and `gt`.

use serde_json::{Value, json};
use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, configure, set_check};

/// A bead is a file of its status and one of its labels. Only the flags that the real program has are taken.
const BD: &str = r#"cd "$OUT/beads"; case "$*" in
"list --label wreck-it --all --limit 0 --json")
    printf '['; for id in $(ls); do printf '%s{"id": "%s", "status": "%s", "labels": [%s]}' "$comma" $id $(cat $id/status $id/labels); comma=,; done; echo ']' ;;
"create --graph $3 --json")
    cat "$3" >> ../graphs; echo >> ../graphs
    for labels in $(grep -o '"labels":[[][^]]*' "$3" | sed 's/.*[[]//'); do
        id=gt-$(ls | wc -l); mkdir $id; echo open > $id/status; echo "$labels" > $id/labels
    done; echo '{"ids": {}}' ;;
"close $2 --force --reason "*) echo closed > $2/status ;;
*) echo "unknown flag" >&2; exit 1 ;;
esac"#;

/// It does the work at once, and merges it into the base branch.
const GT: &str = r#"case "$*" in
"config agent list --json") echo '[{"name": "claude", "command": "claude"}, {"name": "codex", "command": "codex"}]' ;;
"sling $2 shop --merge mr --base-branch "*)
    echo "$2 ${9:-default}" >> "$OUT/slung"; rm -rf "$OUT/polecat"; git clone -q -b "$7" "$OUT/origin" "$OUT/polecat"; cd "$OUT/polecat"
    [ $2 = gt-0 ] && echo > broken || echo > $2.txt
    git add -A; git commit -qm Work; git push -q; echo closed > "$OUT/beads/$2/status" ;;
*) echo "unknown flag" >&2; exit 1 ;;
esac"#;

#[test]
fn a_towns_work_is_checked_before_it_lands_and_before_what_depends_on_it_starts() {
    let mut repo = Sandbox::new(BINARY);
    repo.tasks_json(&json!([
        {"id": "a", "description": "Do a", "labels": ["codex"]},
        {"id": "b", "description": "Do b", "depends_on": ["a"], "labels": ["ui"]},
    ]));
    set_check(&mut repo, "[ ! -e broken ] || { echo 'it is broken'; exit 1; }");
    repo.sh(r#"mkdir "$OUT/beads" ../shop; git clone -q --bare . "$OUT/origin"; git remote add origin "$OUT/origin""#);
    configure(
        &repo,
        "runtime = 'gastown'\ngastown_rig = '../shop'\ngastown_agents = { ui = 'claude' }",
    );
    repo.run(RUN).exits(4).says("`bd` is not on PATH");
    repo.script_tool("bd", BD);
    repo.script_tool("gt", GT);
    repo.run(RUN).exits(0).says("it is broken").says("All done");
    assert_eq!(repo.read(repo.out.join("slung")), "gt-0 codex\ngt-1 codex\ngt-2 claude\n");
    assert_eq!(
        repo.sh(r#"git -C "$OUT/origin" ls-tree --name-only main"#),
        "README.md\ncheck.sh\ngt-1.txt\ngt-2.txt"
    );
    let graphs: Vec<Value> = repo
        .read(repo.out.join("graphs"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(graphs[1]["nodes"][0]["description"].as_str().unwrap().contains("it is broken"));
    assert_eq!(graphs[2]["edges"][0]["from_key"], "b");
}

#[test]
fn the_export_is_a_beads_graph_of_the_open_tasks() {
    let repo = Sandbox::new(BINARY);
    repo.tasks_json(&json!([
        {"id": "done", "description": "Done", "status": "completed"},
        {"id": "epic", "description": "Epic"},
        {"id": "a", "description": "A", "parent_id": "epic", "depends_on": ["done"], "priority": 9},
        {"id": "b", "description": "B", "phase": 2},
    ]));
    let graph: Value = serde_json::from_str(&repo.sh("wreck-it export-gastown")).unwrap();
    assert_eq!(graph["edges"], json!([{"from_key": "b", "to_key": "a", "type": "blocks"}]));
    let [epic, a, _] = &graph["nodes"].as_array().unwrap()[..] else { panic!("{graph}") };
    assert_eq!(
        [&epic["type"], &a["parent_key"], &a["priority"]],
        [&json!("epic"), &json!("epic"), &json!(0)]
    );
}
