//! Tasks that are worked on side by side.

use serde_json::json;

use crate::{RUN, WRITES_ITS_FILE, configure, project, set_check};

/// Holds the first attempts at `a` and `b` until both have started from the same commit.
const TOGETHER: &str = r#"touch "$OUT/$ID"; await a; await b"#;

#[test]
fn every_commit_on_the_branch_was_checked_as_that_exact_commit_and_only_once() {
    let mut repo = project("a b c d e<a<b f<c g<e<f h", WRITES_ITS_FILE);
    set_check(
        &mut repo,
        r#"git diff --quiet HEAD && git rev-parse HEAD >> "$OUT/checked"; sleep 0.05"#,
    );
    repo.run(RUN).exits(0);
    let sorted =
        |text: String| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    let checked = repo.sh(r#"cat "$OUT/checked""#);
    assert_eq!((checked.lines().count(), repo.sh("git rev-list --merges main").as_str()), (8, ""));
    assert_eq!(sorted(checked), sorted(repo.sh("git rev-list -8 main")));
}

#[test]
fn of_two_changes_that_fail_together_one_lands_and_the_other_goes_back() {
    let mut repo =
        project("a b", &format!("{TOGETHER}; {WRITES_ITS_FILE}; [ $N = 1 ] || mv $ID.txt moved"));
    set_check(&mut repo, "[ ! -f a.txt -o ! -f b.txt ] || { echo 'a and b clash'; false; }");
    repo.run(&format!("{RUN} --jobs 2")).exits(0);
    let second = repo.landed().split_off(2);
    assert!(repo.prompt(&second, 2).contains("a and b clash"));
    assert_eq!(repo.starts().len(), "a b a".len());
}

#[test]
fn a_conflict_goes_back_to_the_agent_and_costs_no_attempt() {
    let repo = project("a b", &format!("{TOGETHER}; {APPENDS}"));
    repo.commit(&[("list", "")]);
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --jobs 2 --max-iterations 2"))
        .exits(0)
        .says("it conflicts with work that landed meanwhile, in list");
    assert_eq!(repo.read("list").replace('\n', " ").trim(), repo.landed());
}

#[test]
fn an_agent_that_leaves_conflict_markers_lands_nothing() {
    let repo = project("a b", &format!("{TOGETHER}; echo $ID >> list"));
    repo.commit(&[("list", "")]);
    repo.run(&format!("{RUN} --jobs 2")).exits(1).says("a conflict is unresolved: list");
    assert_eq!(repo.read("list").trim(), repo.landed());
}

#[test]
fn checks_that_cannot_run_side_by_side_blame_no_task() {
    let mut repo = project("a b", &format!("{TOGETHER}; {WRITES_ITS_FILE}"));
    let holds_a_port = r#"mkdir "$OUT/port" || { touch "$OUT/clashed"; exit 1; }
        until [ -e "$OUT/clashed" ]; do sleep 0.01; done; rmdir "$OUT/port""#;
    set_check(&mut repo, holds_a_port);
    repo.run(&format!("{RUN} --jobs 2")).exits(0).says("checks now run one at a time");
    assert_eq!(repo.starts().len(), "a b".len());
}

#[test]
fn runs_of_different_files_share_the_branch() {
    let repo = project("a", &format!("{TOGETHER}; {WRITES_ITS_FILE}"));
    repo.sh("mv tasks.json first.json");
    repo.tasks("b");
    for run in [repo.spawn(&format!("{RUN} -t first.json")), repo.spawn(RUN)] {
        run.finish().exits(0);
    }
    assert_eq!(repo.sh("git rev-list --count main; cat a.txt b.txt"), "3\na\nb");
}

/// Appends its id to `list`, or resolves a conflict there by keeping both sides.
const APPENDS: &str =
    "if grep -q '^<<<' list; then sed -i '/^[<=>]/d' list; else echo $ID >> list; fi";

#[test]
fn ten_tasks_that_append_to_one_file_all_land_and_none_is_sent_back_twice() {
    let ids = "a b c d e f g h i j";
    let repo = project(ids, &format!("{TOGETHER}; {APPENDS}"));
    repo.commit(&[("list", "")]);
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --jobs 3 --verify-command true")).exits(0);
    assert_eq!(repo.read("list").replace('\n', " ").trim(), repo.landed());
    assert!(
        ids.split(' ').all(|id| (1..=2).contains(&repo.starts().matches(id).count())),
        "{}",
        repo.starts()
    );
    assert_eq!(repo.landed().len(), ids.len());
}

#[test]
fn a_task_that_is_sent_back_holds_up_no_other_files() {
    let agent = format!(
        r#"case $ID in other) await redoing; {WRITES_ITS_FILE};; last) touch "$OUT/last"; {WRITES_ITS_FILE};;
        *) {TOGETHER}; if grep -q '^<<<' list; then touch "$OUT/redoing"; await last; fi; {APPENDS};; esac"#
    );
    let repo = project("a b other last<other", &agent);
    repo.commit(&[("list", "")]);
    repo.run(RUN).exits(0);
    assert!(repo.landed()[2..].starts_with("other "), "{}", repo.landed());
}

#[test]
fn only_the_commit_at_fault_is_blamed_and_those_behind_it_are_restacked() {
    let agent = format!(r#"[ $ID = bad ] || await checking-bad; {WRITES_ITS_FILE}"#);
    let mut repo = project("bad good", &agent);
    let check = r#"[ -f bad.txt ] || exit 0; touch "$OUT/checking-bad"; [ ! -f good.txt ] || touch "$OUT/stacked"
        until [ -e "$OUT/stacked" ]; do sleep 0.01; done; false"#;
    set_check(&mut repo, check);
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --jobs 2")).exits(1);
    assert_eq!(
        (repo.statuses().as_str(), repo.committed().as_str()),
        ("bad:failed good:completed", "README.md check.sh good.txt")
    );
    assert_eq!(repo.starts().matches("good").count(), 1);
}

#[test]
fn a_dependant_in_another_slot_has_its_parents_new_dependency_installed() {
    let agent = r#"touch "$OUT/$ID"; await a; await other; echo $WRECK_IT_SLOT > $ID.txt; case $ID in
        a) echo '{"dependencies": {"left-pad": "1"}}' > package.json;; b*) await b1; await b2; test -d node_modules/left-pad;; esac"#;
    let repo = project("a other b1<a<other b2<a<other", agent);
    repo.commit(&[("package.json", "{}"), (".gitignore", "node_modules\n")]);
    repo.script_tool("npm", "mkdir -p node_modules/left-pad");
    configure(&repo, "max_retries = 0");
    repo.run(RUN).exits(0);
    assert_eq!(repo.sh("cat b1.txt b2.txt | tr -d '\\n' | sed s/21/12/"), "12");
}

#[test]
fn verify_jobs_limits_the_checks_that_run_at_once() {
    let mut repo = project("a b c", &format!("{TOGETHER}; {WRITES_ITS_FILE}"));
    set_check(
        &mut repo,
        r#"mkdir "$OUT/port" && sleep 0.1 && rmdir "$OUT/port" && echo >> "$OUT/checks""#,
    );
    repo.run(&format!("{RUN} --jobs 3 --verify-jobs 1")).exits(0).never_says("one at a time");
    assert_eq!(repo.sh(r#"wc -l < "$OUT/checks""#).trim(), "3");
}

/// A check that cannot end before `b` has started, and fails while `a.txt` says 1.
const WAITS_FOR_B: &str =
    r#"[ -f a.txt ] || exit 0; until [ -e "$OUT/b" ]; do sleep 0.01; done; ! grep -qx 1 a.txt"#;

#[test]
fn a_speculating_dependant_starts_on_its_parents_unchecked_commit() {
    for (tasks, jobs) in [("a b<a", 4), ("a b", 1)] {
        let mut repo = project(
            tasks,
            r#"touch "$OUT/$ID"; cat a.txt > b.txt || { echo good > a.txt; rm b.txt; }"#,
        );
        set_check(&mut repo, WAITS_FOR_B);
        repo.run(&format!("{RUN} --speculate --jobs {jobs}")).exits(0);
        assert_eq!(
            (repo.starts().as_str(), repo.landed().as_str(), repo.read("b.txt").as_str()),
            ("a b", "a b", "good\n")
        );
    }
}

#[test]
fn it_is_redone_at_no_cost_if_the_parent_fails_whatever_became_of_it() {
    for on_the_bad_parent in ["cp a.txt b.txt", "false", "true", r#"touch "$OUT/b"; await never"#] {
        let agent = format!(
            r#"trap 'touch "$OUT/$ID"' EXIT; if [ $ID = a ]; then echo $N > a.txt; elif grep -qx 1 a.txt; then {on_the_bad_parent}; else cp a.txt b.txt; fi"#
        );
        let mut repo = project("", &agent);
        repo.tasks_json(&json!([{"id": "a", "description": "a"}, {"id": "b", "description": "b", "depends_on": "a", "max_retries": 0}]));
        set_check(&mut repo, WAITS_FOR_B);
        repo.run(&format!("{RUN} --speculate --max-iterations 3"))
            .exits(0)
            .says("the work that it was started on did not land");
        assert_eq!(
            (repo.starts().as_str(), repo.read("b.txt").as_str()),
            ("a b a b", "2\n"),
            "{on_the_bad_parent}"
        );
    }
}

#[test]
fn a_speculating_dependants_own_failure_counts_once_its_parent_lands() {
    let mut repo = project("a b<a", r#"touch "$OUT/$ID"; [ $ID = a ] && echo good > a.txt"#);
    set_check(&mut repo, WAITS_FOR_B);
    repo.run(&format!("{RUN} --speculate")).exits(1);
    assert_eq!(
        (repo.starts().as_str(), repo.statuses().as_str()),
        ("a b b b", "a:completed b:failed")
    );
}

/// Agents fail, conflict and take their time at random. The check logs each tree that it passes.
#[test]
fn on_random_graphs_only_checked_trees_land_each_once_and_in_order() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let needs: Vec<Vec<usize>> =
            (0..10).map(|task| (0..task).filter(|_| random.u8(..5) == 0).collect()).collect();
        let word = |(task, needs): (usize, &Vec<usize>)| {
            needs.iter().fold(task.to_string(), |word, needed| format!("{word}<{needed}"))
        };
        let mut behaviours = String::new();
        for task in 0..10 {
            let trouble =
                ["true", "true", "[ $N = 2 ] || echo wrong > $ID.txt", "[ $N = 2 ]", APPENDS]
                    [random.usize(..5)];
            behaviours += &format!("{task}) sleep 0.0{}; {trouble};;\n", random.u8(..10));
        }
        let mut repo = project(
            &needs.iter().enumerate().map(word).collect::<Vec<_>>().join(" "),
            &format!("{WRITES_ITS_FILE}; case $ID in {behaviours} esac"),
        );
        repo.commit(&[("list", "")]);
        set_check(
            &mut repo,
            r#"sleep 0.03; ! grep -qs wrong *.txt && git add -A && git write-tree >> "$OUT/passed""#,
        );
        repo.run(&format!("{RUN} --jobs 4 {}", if seed % 2 == 0 { "--speculate" } else { "" }))
            .exits(0);

        let passed = repo.read(repo.out.join("passed"));
        assert!(
            repo.sh("git log -10 --format=%T").lines().all(|tree| passed.contains(tree)),
            "seed {seed}"
        );
        let landed: Vec<usize> = repo.landed().split(' ').map(|id| id.parse().unwrap()).collect();
        let is_in_order = |(at, task): (usize, &usize)| {
            !landed[..at].contains(task)
                && needs[*task].iter().all(|needed| landed[..at].contains(needed))
        };
        assert!(
            landed.len() == 10 && landed.iter().enumerate().all(is_in_order),
            "seed {seed}: {landed:?}"
        );
    }
}

#[test]
fn a_speculating_task_is_not_charged_for_a_bystanders_commit() {
    let agent = r#"case $ID in x) echo > broken;; a) await checking; echo > a.txt;; b) touch "$OUT/b"; [ ! -f broken ] && echo > b.txt;; esac"#;
    let mut repo = project("x a b<a", agent);
    set_check(
        &mut repo,
        r#"touch "$OUT/checking"; until [ -e "$OUT/b" ]; do sleep 0.01; done; [ ! -f broken ]"#,
    );
    configure(&repo, "max_retries = 0");
    repo.run(&format!("{RUN} --speculate")).exits(1);
    assert_eq!(repo.statuses(), "x:failed a:completed b:completed");
}
