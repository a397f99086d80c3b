//! Reads a task file, checks it, and says what each task waits for: `read_plan tasks.json`.

#![allow(clippy::print_stdout)]

use wreck_it_core::{Plan, Task};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name a task file")?;
    let tasks: Vec<Task> = serde_json::from_str(&std::fs::read_to_string(path)?)?;

    // This fails on a duplicate id, a missing dependency or a cycle. No absent task counts as completed.
    let plan = Plan::new(tasks, |_| false).map_err(|error| error.problem.with_fix())?;

    for (position, task) in plan.tasks().iter().enumerate() {
        println!("{} is {}: {}", task.id, task.status, task.description);
        for needed in plan.needs(position).filter_map(|(node, _)| plan.tasks().get(node)) {
            println!("  {} waits for {}", task.id, needed.id);
        }
    }
    Ok(())
}
