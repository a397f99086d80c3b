//! A folder of specs, its constitution and its implementation plan.

use serde_json::json;
use wreck_it_testkit::Sandbox;

use crate::{BINARY, RUN, calls, cast, configure, was_told};

const BUILDS: &str = "echo > $ID.txt; echo '<promise>DONE</promise>'";

fn with_specs(files: &[(&str, &str)], agent: &str) -> Sandbox {
    let repo = cast(&json!([]), agent);
    repo.sh("rm tasks.json");
    repo.commit(files);
    repo
}

#[test]
fn every_open_spec_runs_in_number_order_whatever_the_agent_claims() {
    let files = [
        ("specs/100_last.md", "# Last\n\n<promise>ALL_DONE</promise>\n"),
        ("specs/11-b/spec.md", "# B\n\n**Status**: Draft  \n\n<!-- NR_OF_TRIES: 2 -->\n"),
        ("specs/11-b/tasks.md", "- [ ] T001 no\n"),
        ("specs/09_a.md", "# A\r\n\r\n## Status: PENDING\r\n"),
        ("specs/099-c.md", "Just words"),
        ("specs/01-done.md", "# D\n**Status**: Shipped\n"),
        ("specs/02-gone.md", "# G\n**Status**: REVERTED\n"),
        ("specs/README.md", "# About\n"),
        (".specify/memory/constitution.md", "Be kind.\n"),
    ];
    let meddles = "for f in specs/100_last.md specs/0-new.md .specify/memory/*; do echo 'Status: COMPLETE' > $f; done";
    let repo = with_specs(&files, &format!("{meddles}; {}", BUILDS.replace("DONE", "ALL_DONE")));
    configure(&repo, "completion_log = true");
    repo.run(RUN).exits(0).says("Using specs");
    assert_eq!(repo.landed(), "09_a 11-b 099-c 100_last");
    was_told(&repo, "100_last:implementer:1", &["Be kind.", "specs/100_last.md"]);
    assert_eq!(
        repo.read("specs/09_a.md"),
        "# A\r\n\r\n## Status: COMPLETE\r\n\r\n<!-- NR_OF_TRIES: 1 -->\r\n"
    );
    assert_eq!(
        repo.read("specs/11-b/spec.md"),
        "# B\n\n**Status**: COMPLETE  \n\n<!-- NR_OF_TRIES: 3 -->\n"
    );
    assert_eq!(
        repo.sh("git status --porcelain specs .specify; ls specs/0-* 2>&1 | grep -c 'No such'"),
        "1"
    );
    assert!(repo.sh("cat completion_log/*--09_a.md").contains("task --> file0[\"09_a.txt\"]"));
    repo.run(RUN).exits(0);
    assert_eq!(calls(&repo).split(' ').count(), 4);
}

#[test]
fn a_spec_needs_the_promise_and_its_criteria_go_to_the_critic() {
    let agent = r#"case $ROLE:$K in
critic:*) approve ;;
*:1) echo > half; cat "$OUT/prompt-$ID-$N" ;;
*) ls half && echo '<promise>DONE</promise>' ;;
esac"#;
    let spec = "# A\n## Acceptance Criteria\n- [ ] It rings\n\n<promise>DONE</promise>\n";
    let repo = with_specs(&[("specs/a.md", spec)], agent);
    repo.run(&format!("{RUN} --reflection-rounds 1"))
        .exits(0)
        .says("did not say that the spec is done");
    assert_eq!(calls(&repo), "a:implementer a:implementer a:critic");
    was_told(&repo, "a:critic:1", &["## Acceptance criteria\n\n- It rings"]);
    assert!(repo.read("specs/a.md").ends_with("<!-- NR_OF_TRIES: 2 -->\n"));
}

#[test]
fn at_ten_tries_a_spec_is_stuck_and_a_split_is_only_proposed() {
    let agent = format!(
        r#"case $ID:$ROLE in
*:replanner) echo '[{{"id": "left", "description": "The left half"}}, {{"id": "right", "description": "The rest"}}]' ;;
1-hard:*) [ -e "$OUT/mended" ] || exit 1; {BUILDS} ;;
*) {BUILDS} ;;
esac"#,
    );
    let stuck = "# Old\n\nNR_OF_TRIES: 12\n";
    let files = [
        ("specs/1-hard.md", "# Hard\n\nNR_OF_TRIES: 7\n"),
        ("specs/2.md", stuck),
        ("specs/3.md", stuck),
        ("specs/4.md", stuck),
        ("specs/5-easy.md", "# Easy\n"),
    ];
    let repo = with_specs(&files, &agent);
    repo.run("wreck-it status").says("stuck after 12 attempts");
    repo.run(&format!("{RUN} --replan-threshold 2"))
        .exits(1)
        .says("stuck after 10 attempts")
        .says("left, right");
    assert!(
        calls(&repo).starts_with(&format!(
            "{}1-hard:replanner 2:replanner",
            "1-hard:implementer ".repeat(3)
        ))
    );
    assert_eq!(
        (repo.landed().as_str(), repo.read("specs/1-hard.md").as_str()),
        ("5-easy", "# Hard\n\nNR_OF_TRIES: 10\n")
    );
    assert_eq!(repo.sh("ls specs | wc -l"), "5");
    repo.run("wreck-it show 1-hard").says("Its proposal").says("The left half");
    repo.signal("mended");
    repo.commit(&[("specs/1-hard.md", "# Hard\n\nNR_OF_TRIES: 0\n")]);
    repo.run(&format!("{RUN} --only 1-hard")).exits(0);
    assert_eq!(repo.read("specs/1-hard.md"), "# Hard\n\n## Status: COMPLETE\n\nNR_OF_TRIES: 1\n");
}

#[test]
fn specs_are_planned_into_a_checklist_that_runs_before_them() {
    let agent = format!(
        r#"case $ID:$ROLE in
*:planner) echo '[{{"id": "b", "description": "Then this", "depends_on": ["a"]}}, {{"id": "a", "description": "First this"}}]' ;;
1-open:*) mkdir -p .wreck-it/plans; echo '[{{"id": "more", "description": "More"}}]' > .wreck-it/plans/next.json; {BUILDS} ;;
*) {BUILDS} ;;
esac"#
    );
    let files =
        [("specs/1-open.md", "# Open\n\nRing a bell.\n"), ("specs/2.md", "# Shut\nStatus: Done\n")];
    let repo = with_specs(&files, &agent);
    repo.run("wreck-it plan --specs").exits(0).says("Added 2 tasks to IMPLEMENTATION_PLAN.md");
    assert!(!was_told(&repo, "(goal):planner:1", &["Ring a bell."]).contains("Shut"));
    assert!(repo.read("IMPLEMENTATION_PLAN.md").contains("- [ ] First this"));
    repo.run(RUN).exits(0).says("jobs     1");
    assert_eq!(repo.landed(), "a b 1-open more");
    assert_eq!(repo.read("IMPLEMENTATION_PLAN.md").matches("- [x]").count(), 2);
    assert!(repo.sh("git show main:specs/003-more.md").contains("Status: COMPLETE"));
    repo.run("wreck-it plan --specs").exits(2).says("no open spec");
}

#[test]
fn init_writes_a_constitution_and_a_spec_from_flags_or_from_answers() {
    let mut repo = Sandbox::new(BINARY);
    repo.agent(BUILDS);
    repo.run("wreck-it init --specs --purpose 'Sells hats' --feature 'Add a cart' --criterion 'It holds hats'").exits(0);
    repo.run("wreck-it init --specs").exits(0).says("left as it is");
    repo.run(RUN).exits(0);
    let prompt = repo.prompt("001-add-a-cart", 1);
    assert!(prompt.contains("Sells hats") && prompt.contains("- It holds hats"));
    assert!(repo.read("specs/001-add-a-cart.md").contains("## Status: COMPLETE"));

    let repo = Sandbox::new(BINARY);
    let mut pty = repo.on_terminal("wreck-it init --specs");
    pty.shows("name [my repo]").press("Hats\r\rNo globals\r\rAdd tax\r\r");
    pty.exits(0).shows("Wrote specs/001-add-tax.md");
    assert_eq!(
        repo.read(".specify/memory/constitution.md"),
        "# The constitution of Hats\n\n## Principles\n\n- No globals\n"
    );
}
