//! The report and the graph. `cargo xtask real-agents views` gives them to a browser and to the real parsers.

use serde_json::json;

use crate::{RUN, cast, project, set_check};

#[test]
fn the_report_has_each_commit_proof_and_failure_and_all_text_stays_text() {
    let hostile = "</pre></svg><script>alert(1)</script><img src=x onerror=\"alert(1)\"> hunter22";
    let tasks = json!([
        {"id": "good", "description": hostile},
        {"id": "\"><b>", "description": "Break it", "max_retries": 0, "depends_on": ["good"]},
        {"id": "old", "description": "Old", "status": "completed"},
    ]);
    let mut repo = cast(&tasks, "[ $ID = good ] && echo > good || echo > bad");
    repo.set_env("DB_PASSWORD", "hunter22");
    set_check(
        &mut repo,
        &format!(
            "[ ! -e bad ] || {{ printf '\\033[31mwrong: %s' '{}'; exit 1; }}",
            hostile.replace("hunter22", "")
        ),
    );
    repo.run(RUN).exits(1);
    repo.run("wreck-it report").exits(0).says("Wrote report.html");
    let page = repo.read("report.html");
    let commit = repo.sh("git rev-parse main");
    for part in [
        &commit,
        "verified by `sh check.sh`",
        "not verified here",
        "wrong: &#60;/pre&#62;",
        "<dt>failed</dt><dd>1</dd>",
        "n0 --&#62; n1",
        "class=\"failed\" title=",
    ] {
        assert!(page.contains(part), "{part} is not in:\n{page}");
    }
    for part in ["<script", "<img", "\"><b>\"", "hunter22", "\x1b", "://"] {
        assert!(!page.contains(part), "{part}");
    }
    repo.run("wreck-it report").exits(0);
    repo.run("wreck-it report --output tasks.json").exits(2).says("was left as it is");
}

#[test]
fn a_report_needs_no_run_no_repository_and_no_task() {
    let repo = project("", "");
    repo.sh("rm -rf .git; wreck-it report -o out/new.html");
    assert!(repo.read("out/new.html").contains("Nothing has been attempted"));
}

#[test]
fn the_graph_has_phases_and_epics_and_no_id_is_taken_for_syntax() {
    let tasks = json!([
        {"id": "end", "description": "A \"b\" \\N & <c>", "status": "completed"},
        {"id": "epic", "description": "All", "depends_on": ["end"]},
        {"id": "a-->b", "description": "Part", "parent_id": "epic"},
        {"id": "z", "description": "Last", "phase": 2},
    ]);
    let repo = cast(&tasks, "");
    let mermaid = r#"flowchart TD
  n0["end<br>A #34;b#34; #92;N #38; #60;c#62;"]:::completed
  n1["epic<br>All"]:::pending
  n2["a--#62;b<br>Part"]:::pending
  n3["z<br>Last"]:::pending
  n4(["start of epic"])
  n5(["phase 2"])
  n2 -.-> n1
  n4 --> n2
  n5 --> n3
  n0 --> n4
  n0 -.-> n5
  n2 -.-> n5
"#;
    repo.run("wreck-it graph").exits(0).says(mermaid);
    repo.run("wreck-it graph --format dot")
        .exits(0)
        .says(r#"n0 [label="end\nA \"b\" \\N &amp; <c>""#)
        .says("n2 -> n1 [style=dashed];");
}
