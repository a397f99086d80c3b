//! Tasks as the plan that `bd create --graph` takes.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use wreck_it_core::{Gate, Need, Plan, Task, text};

pub(super) fn node(task: &Task, description: &str, more_labels: &[String]) -> Value {
    json!({
        "key": task.id,
        "title": text::headline(&task.description, 120),
        "type": "task",
        "description": description,
        // Beads counts from 0, the most urgent, to 4.
        "priority": 2_i64.saturating_sub(task.priority).clamp(0, 4),
        "labels": ([&task.labels[..], more_labels].concat()),
        "metadata": {"wreck_it_task": task.id},
    })
}

/// The tasks for which `is_wanted` holds, by position, with what each waits for among those.
pub fn beads_graph(plan: &Plan, is_wanted: impl Fn(usize) -> bool) -> Value {
    let (tasks, mut nodes, mut edges) = (plan.tasks(), Vec::new(), Vec::new());
    for (position, task) in tasks.iter().enumerate().filter(|&(at, _)| is_wanted(at)) {
        let criteria: String =
            task.acceptance_criteria.iter().map(|it| format!("\n- {it}")).collect();
        let mut node = node(task, &format!("{}{criteria}", task.description), &[]);
        if plan.is_epic(position) {
            node["type"] = json!("epic");
        }
        if let Some(epic) = plan.lineage(position).nth(1).filter(|&epic| is_wanted(epic)) {
            node["parent_key"] = json!(tasks[epic].id);
        }
        nodes.push(node);
        let needed = if plan.is_epic(position) {
            BTreeSet::new()
        } else {
            waited_for(plan, position, &is_wanted)
        };
        edges.extend(needed.into_iter().map(
            |other| json!({"from_key": task.id, "to_key": tasks[other].id, "type": "blocks"}),
        ));
    }
    json!({"nodes": nodes, "edges": edges})
}

/// Beads has no phases, so a task waits for each task of the nearest lower phase that has any.
fn waited_for(plan: &Plan, task: usize, is_wanted: &impl Fn(usize) -> bool) -> BTreeSet<usize> {
    let (mut found, mut next) = (BTreeSet::new(), vec![task]);
    while let Some(node) = next.pop() {
        let (tasks, gates): (Vec<_>, Vec<_>) =
            plan.needs(node).partition(|&(needed, _)| needed < plan.tasks().len());
        let wanted: Vec<_> = tasks.into_iter().filter(|&(needed, _)| is_wanted(needed)).collect();
        let is_phase = node
            .checked_sub(plan.tasks().len())
            .is_some_and(|gate| matches!(plan.gates()[gate], Gate::Phase(_)));
        if !(is_phase && wanted.iter().any(|&(_, need)| need == Need::Member)) {
            next.extend(gates.into_iter().map(|(gate, _)| gate));
        }
        found.extend(wanted.into_iter().map(|(needed, _)| needed));
    }
    found
}
