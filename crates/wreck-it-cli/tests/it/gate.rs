//! Security gates, with scripted scanners. `cargo xtask real-agents scanners` runs the real ones.

use serde_json::{Value, json};
use wreck_it_testkit::Sandbox;

use crate::{RUN, calls, cast, was_told};

/// `npm audit` finds `severity` until a file `fixed` is there.
fn audited(severity: &str, agent: &str) -> Sandbox {
    let tasks = json!([
        {"id": "scan", "description": "Audit", "role": "security_gate", "outputs": [{"kind": "json", "name": "found", "path": ".wreck-it/found.json"}]},
        {"id": "mend", "description": "Mend what was found", "depends_on": ["scan"], "inputs": ["scan/found"]},
        {"id": "ship", "description": "Ship", "depends_on": ["scan"]},
    ]);
    let repo = cast(&tasks, &format!("[ $ID = mend ] || {{ echo > $ID; exit; }}; {agent}"));
    repo.commit(&[("package.json", "{}")]);
    let report =
        |found: Value| json!({"vulnerabilities": found, "metadata": {"vulnerabilities": {}}});
    let finding = json!({"left-pad": {"severity": severity, "range": "<2", "via": [{"title": "Pads too far"}]}});
    let script = format!(
        "echo scan >> \"$OUT/calls\"; echo a warning >&2; [ -e fixed ] && echo '{}' || {{ echo '{}'; exit 1; }}",
        report(json!({})),
        report(finding)
    );
    repo.script_tool("npm", &script);
    repo
}

#[test]
fn findings_release_only_their_readers_and_the_gate_runs_again_after_them() {
    let repo = audited("high", "grep -q left-pad .wreck-it/found.json && echo > fixed");
    repo.run(RUN)
        .exits(0)
        .says("left-pad <2 (high): Pads too far")
        .says("nothing serious found by `npm audit`");
    assert_eq!(calls(&repo), "scan mend:implementer scan ship:implementer");
    was_told(&repo, "mend:implementer:1", &["Pads too far"]);
}

#[test]
fn findings_that_remain_leave_the_gate_failed() {
    let repo = audited("critical", "echo > useless");
    repo.run(RUN).exits(1).says("1 serious finding");
    repo.run(RUN).exits(1);
    assert_eq!(
        (calls(&repo).as_str(), repo.statuses().as_str()),
        ("scan mend:implementer scan", "scan:failed mend:completed ship:pending")
    );
}

#[test]
fn after_a_clean_gate_its_reader_may_change_nothing() {
    audited("moderate", "true").run(RUN).exits(0).says("nothing needed changing");
}

#[test]
fn a_missing_scanner_or_database_is_never_a_pass_and_releases_nothing() {
    for (file, message) in [
        ("Cargo.toml", "`cargo audit` gave no report"),
        ("package.json", "`npm audit` gave no report"),
        ("x", "no scanner applies"),
    ] {
        let repo = audited("high", "");
        repo.sh("git rm -q package.json; git commit -qm Gone");
        repo.commit(&[(file, "{}")]);
        repo.script_tool("cargo", "echo 'no such command: audit' >&2; exit 101");
        repo.script_tool("npm", r#"echo '{"message": "request failed"}'"#);
        repo.run(RUN).exits(1).says(message);
        assert_eq!(repo.statuses(), "scan:failed mend:pending ship:pending");
    }
}

#[test]
fn findings_reach_a_reader_in_a_later_phase() {
    let repo = audited("high", "echo > fixed");
    repo.sh(
        r#"sed -i -E 's/"id": ?"(mend|ship)"/&, "phase": 2/' tasks.json; grep -q phase tasks.json"#,
    );
    repo.run(RUN).exits(0);
    assert_eq!(calls(&repo), "scan mend:implementer scan ship:implementer");
}
