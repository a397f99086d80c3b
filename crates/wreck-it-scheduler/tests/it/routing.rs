//! Which agent gets a task.

use std::collections::BTreeMap;

use wreck_it_core::{AgentSettings, Role, Task};
use wreck_it_scheduler::Routing;

/// Tables from words such as `fast:label=docs,fallback=slow`.
fn tables(words: &str) -> BTreeMap<String, AgentSettings> {
    let table = |word: &str| {
        let (name, keys) = word.split_once(':').unwrap();
        let mut agent = AgentSettings::default();
        for (key, value) in keys.split(',').map(|pair| pair.split_once('=').unwrap()) {
            match key {
                "label" => agent.labels.push(value.to_owned()),
                "role" => agent.roles.push(value.parse().unwrap()),
                "fallback" => agent.fallback = Some(value.to_owned()),
                _ => agent.escalate_to = Some(value.to_owned()),
            }
        }
        (name.to_owned(), agent)
    };
    words.split_whitespace().map(table).collect()
}

fn task(role: Role, labels: &str, agent: Option<&str>) -> Task {
    let labels = labels.split_whitespace().map(str::to_owned).collect();
    Task { role, labels, agent: agent.map(str::to_owned), ..Task::new("t".parse().unwrap(), "") }
}

#[test]
fn the_closest_fit_wins() {
    let agents = tables("a:role=ideas b:label=docs c:label=docs,role=ideas d:label=ui");
    for (task, expected) in [
        (task(Role::Implementer, "other", None), "default"),
        (task(Role::Ideas, "", None), "a"),
        (task(Role::Implementer, "Docs", None), "b"),
        (task(Role::Ideas, "docs", None), "c"),
        (task(Role::Ideas, "ui", None), "d"),
        (task(Role::Implementer, "ui docs", None), "d"),
        (task(Role::Ideas, "docs", Some("b")), "b"),
    ] {
        assert_eq!(Routing(&agents).candidates(&task, 0), [expected], "{task:?}");
    }
}

#[test]
fn each_failure_climbs_one_step_and_circles_end() {
    let agents = tables(
        "default:up=b,fallback=x x:fallback=default b:up=c c:up=default,fallback=y z:label=z",
    );
    let tasks = [task(Role::Implementer, "", None)];
    let after = |failures| Routing(&agents).candidates(&tasks[0], failures).join(" ");
    assert_eq!([0, 1, 2, 9].map(after), ["default x", "b", "c y", "c y"]);
    assert_eq!(
        Vec::from_iter(Routing(&agents).needed_for(&tasks, &[])),
        ["b", "c", "default", "x", "y"]
    );
}

#[test]
fn only_a_table_that_names_a_helpers_role_gets_it() {
    let agents = tables("a:label=docs b:role=critic c:role=critic,label=ui");
    let critic =
        |labels| Routing(&agents).helper(Role::Critic, &task(Role::Implementer, labels, None));
    assert_eq!([critic("docs"), critic("ui")], [Some("b"), Some("c")]);
    assert_eq!(
        Routing(&agents).helper(Role::Replanner, &task(Role::Implementer, "docs", None)),
        None
    );
}
