//! Plans are written as words: `id`, then any of `<dependency`, `^parent`, `@phase`, `!priority`,
//! `*complexity`, `~input-from` and `:standing`.

use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{
    Artefact, ArtefactKind, Entry, Event, History, Kind, Plan, PlanError, Status, Task,
};
use wreck_it_scheduler::{Gives, Schedule, Standing, default_jobs};

const MARKS: [char; 7] = ['<', '^', '@', '!', '*', '~', ':'];

fn task(word: &str) -> (Task, Standing) {
    let mut values = word.split(MARKS);
    let mut task = Task::new(values.next().unwrap().parse().unwrap(), "do it");
    task.outputs =
        vec![Artefact { kind: ArtefactKind::File, name: "out".into(), path: "o".into() }];
    let mut standing = Standing { due: true, gives: Gives::Nothing };
    for (mark, value) in word.matches(MARKS).zip(values) {
        match (mark, value) {
            ("<", _) => task.depends_on.push(value.parse().unwrap()),
            ("^", _) => task.parent_id = Some(value.parse().unwrap()),
            ("@", _) => task.phase = Some(value.parse().unwrap()),
            ("!", _) => task.priority = value.parse().unwrap(),
            ("*", _) => task.complexity = value.parse().unwrap(),
            ("~", _) => task.inputs.push(format!("{value}/out").parse().unwrap()),
            (_, "done") => standing = Standing { due: false, gives: Gives::Everything },
            (_, "failed") => standing = Standing { due: false, gives: Gives::Nothing },
            (_, "findings") => standing = Standing { due: false, gives: Gives::Findings },
            (_, "skipped") => standing = Standing::PUT_ASIDE,
            (_, "again") => standing = Standing { due: true, gives: Gives::Everything },
            _ => panic!("cannot read {word}"),
        }
    }
    (task, standing)
}

fn schedule(words: &str) -> Result<(Arc<Plan>, Schedule), PlanError> {
    let (tasks, standings): (Vec<_>, Vec<_>) = words.split_whitespace().map(task).unzip();
    let plan = Arc::new(Plan::new(tasks, |id| id.as_str() == "removed")?);
    Ok((plan.clone(), Schedule::new(plan, |task| standings[task])))
}

fn names(plan: &Plan, tasks: impl IntoIterator<Item = usize>) -> String {
    tasks.into_iter().map(|task| plan.tasks()[task].id.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn tasks_are_ready_and_run_in_the_designed_order() {
    for (words, ready, order) in [
        ("", "", ""),
        ("a b*9 c!1", "c a b", "c a b"),
        ("a b c<b", "b a", "b a c"),
        ("a*5 b c<b", "a b", "a b c"),
        ("a b!1 c<a*9", "b a", "b a c"),
        ("design:failed build<design docs", "docs", "docs"),
        ("a<removed", "a", "a"),
        ("late@3 mid@2 early", "early", "early mid late"),
        ("a:failed b@2:done c@3", "", ""),
        ("a:skipped b@2 c<a@2", "b", "b"),
        ("epic<setup x^epic y^epic setup after<epic", "setup", "setup x y after"),
        ("outer<setup inner^outer x^inner setup", "setup", "setup x"),
        ("epic@2 x^epic first", "first", "first x"),
        ("epic x^epic@2 y^epic@3", "x", "x y"),
        ("epic:skipped x^epic later@2", "later", "later"),
        ("epic:done x^epic after<epic", "x", "x after"),
        ("reader~writer writer", "writer", "writer reader"),
        ("work~gate gate<work", "work", "work gate"),
        ("a~b b~a c~c", "b c", "b a c"),
        ("gate:findings fix<gate~gate other<gate", "fix", "fix"),
        ("daily:again user<daily", "daily user", "daily user"),
    ] {
        let (plan, schedule) = schedule(words).unwrap();
        assert_eq!(names(&plan, schedule.ready()), ready, "ready in: {words}");
        assert_eq!(names(&plan, schedule.forecast()), order, "order of: {words}");
    }
}

#[test]
fn broken_plans_name_the_fault() {
    for (words, task, message, fix) in [
        ("a b a", 2, "tasks 1 and 3 both have the id \"a\"", "id of its own"),
        (
            "setup build<setpu",
            1,
            "task \"build\" depends on \"setpu\", which does not exist",
            "\"setup\"",
        ),
        ("x a<c b<a c<b", 1, "these tasks wait for each other: a -> c -> b -> a", "depends_on"),
        ("a<a", 0, "these tasks wait for each other: a -> a", "depends_on"),
        ("a<b b@2", 0, "these tasks wait for each other: a -> b -> a", "lower phases"),
        ("epic x^epic<epic", 0, "these tasks wait for each other: epic -> x -> epic", "children"),
        ("a^b b^a", 0, "these tasks are each other's parents: a -> b -> a", "parent_id"),
    ] {
        let error = schedule(words).unwrap_err();
        assert_eq!((error.task, error.problem.message.as_str()), (task, message));
        assert!(error.problem.fix.contains(fix), "{words}: {}", error.problem.fix);
    }
}

#[test]
fn only_a_plan_that_declares_an_order_runs_side_by_side() {
    for (words, jobs) in [("a b!2 c^a", 1), ("a b<a", 4), ("a@1 b", 4), ("a b~a", 4)] {
        assert_eq!(default_jobs(&schedule(words).unwrap().0), jobs, "{words}");
    }
}

#[test]
fn an_epic_completes_with_its_last_child() {
    let (plan, mut schedule) = schedule("outer inner^outer x^inner y^inner z@2").unwrap();
    assert_eq!(names(&plan, schedule.complete(2)), "");
    assert_eq!(names(&plan, schedule.blockers(4)), "y");
    assert_eq!(names(&plan, schedule.complete(3)), "inner outer");
}

#[test]
fn a_very_long_chain_needs_no_deep_stack() {
    let links = (1..100_000).map(|n| format!(" t{n}<t{}", n - 1));
    let (_, schedule) = schedule(&links.fold("t0".to_owned(), |all, link| all + &link)).unwrap();
    assert!(schedule.forecast().into_iter().eq(0..100_000));
}

#[test]
fn a_cooldown_counts_from_the_end_of_the_last_round() {
    let second = |second| Timestamp::from_second(second).unwrap();
    let (mut daily, _) = task("daily");
    daily.kind = Kind::Recurring;
    daily.cooldown_seconds = Some(100);
    daily.status = Status::Completed;
    let id = daily.id.clone();
    let mut history = History::default();
    for event in [
        Event::SourceRead { tasks: history.edits_in(std::slice::from_ref(&daily)) },
        Event::TaskFailed { task: id.clone() },
        Event::TaskReopened { task: id.clone() },
    ] {
        history.apply(&Entry { at: second(1000), event });
    }
    let at = |now| Standing::of(&daily, history.task(&id).unwrap(), second(now));
    assert_eq!(at(1099), Standing { due: false, gives: Gives::Everything });
    assert_eq!(at(1100), Standing { due: true, gives: Gives::Everything });
}
