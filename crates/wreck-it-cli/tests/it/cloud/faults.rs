//! Every request fails once, and still nothing is made twice or merged unchecked.

use std::collections::HashSet;

use wreck_it_testkit::Fault;

use super::Hosted;

const FAULTS: &[Fault] = &[Fault::ServerError, Fault::LostReply, Fault::RateLimit, Fault::Kill];

/// The kinds of fault take turns. `GITHUB_FAULT`, from 0 to 3, makes them all of one kind.
#[test]
fn twenty_tasks_are_merged_through_a_fault_at_each_request() {
    let graph: Vec<_> = (0..20)
        .map(|n| if n < 8 { format!("t{n}") } else { format!("t{n}<t{}<t{}", n - 8, n % 5) })
        .collect();
    let hosted = Hosted::with(&graph.join(" "));
    let (mut seen, only) = (
        HashSet::new(),
        std::env::var("GITHUB_FAULT").ok().map(|kind| kind.parse::<usize>().unwrap()),
    );
    let mut random = fastrand::Rng::with_seed(8);
    hosted.github.meddle(move |request, _| {
        // A time in the address would make a request new for ever.
        let request = request.split("&since=").next().unwrap().to_owned();
        seen.insert(request).then(|| FAULTS[only.unwrap_or_else(|| random.usize(..FAULTS.len()))])
    });
    let agent = "case $ID:$N in t3:1) echo > red ;; t9:1) echo > broken ;; *) rm -f red broken; echo > $ID.txt ;; esac";
    let mut checked = String::new();
    let is_done = (0..1_000).any(|_| {
        hosted.github.world().agent_works(agent);
        let said = hosted.run("--jobs 8").stdout;
        checked += &hosted.checked_trees();
        assert!(!said.contains("failed. This run"), "{said}");
        said.contains("20 tasks: 20 completed") && !said.contains("Stopped")
    });
    assert!(is_done, "{}", hosted.run("").stdout);

    let merged = hosted.merged();
    assert_eq!(
        (merged.split(' ').count(), merged.split(' ').collect::<HashSet<_>>().len()),
        (20, 20)
    );
    let trees = hosted.origin("git log --grep Wreck-It-Task --format=%T main");
    assert!(
        trees.lines().all(|tree| checked.contains(&format!("passed {tree}"))),
        "{trees}\n{checked}"
    );
    let board = hosted.board();
    assert_eq!((board.matches('i').count(), board.matches('p').count(), board.len()), (20, 20, 40));
    let issues = hosted.github.world().issues.clone();
    assert_eq!(issues.iter().map(|it| it.comments.len()).sum::<usize>(), 2);
    assert!(issues.iter().all(|it| it.sessions <= 1));
}

#[test]
fn a_poll_of_fifty_unchanged_pull_requests_is_nearly_free_and_leaves_no_commit() {
    let hosted = Hosted::with(&Vec::from_iter((0..50).map(|n| format!("t{n}"))).join(" "));
    hosted.run("--jobs 50").exits(0);
    let mut world = hosted.github.world();
    world.ci = wreck_it_testkit::Ci::Pending;
    world.agent_works(super::WRITES_ITS_FILE);
    (51..76).for_each(|number| world.pull(number).events.truncate(1));
    drop(world);
    hosted.run("--jobs 50").exits(0);
    let before =
        (hosted.origin("git rev-parse wreck-it-state"), hosted.github.world().charged_requests);
    hosted.run("--jobs 50").exits(0).says("its CI is running");
    assert_eq!(
        (hosted.origin("git rev-parse wreck-it-state"), hosted.github.world().charged_requests - 1),
        before
    );
}
