//! The backlog and its provenance, as one JSON document.

use jiff::Timestamp;
use serde::Serialize;
use wreck_it_core::{Input, Problem, Role, Status, TaskId};
use wreck_it_engine::{Monitor, Provenance};

#[derive(Serialize)]
struct Export<'a> {
    schema_version: &'static str,
    exported_at: i64,
    workflow: Workflow<'a>,
}

#[derive(Serialize)]
struct Workflow<'a> {
    name: &'a str,
    nodes: Vec<Node<'a>>,
}

#[derive(Serialize)]
struct Node<'a> {
    id: &'a TaskId,
    description: String,
    status: Status,
    role: Role,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<&'a TaskId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    provenance: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    artefacts: Option<Artefacts<'a>>,
}

#[derive(Serialize)]
struct Step {
    timestamp: i64,
    model: String,
    prompt_hash: String,
    git_diff_hash: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<String>,
    outcome: String,
}

#[derive(Serialize)]
struct Artefacts<'a> {
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    inputs: &'a [Input],
    /// Those that were stored, as against declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    outputs: Vec<Input>,
}

pub async fn export_openclaw<'a>(
    monitor: &'a Monitor,
    name: &'a str,
) -> Result<impl Serialize + 'a, Problem> {
    let (project, mut nodes) = (monitor.project(), Vec::new());
    let secrets = project.secrets().await?;
    let step =
        |Provenance {
             timestamp, model, prompt_hash, git_diff_hash, tool_calls, outcome, ..
         }| { Step { timestamp, model, prompt_hash, git_diff_hash, tool_calls, outcome } };
    for (position, view) in monitor.overview().tasks().enumerate() {
        let (task, plan) = (view.task, monitor.plan());
        let outputs: Vec<_> = monitor.artefacts(task).into_iter().map(|(key, _)| key).collect();
        let put_before = plan
            .needs(position)
            .filter_map(|(node, _)| plan.tasks().get(node))
            .filter(|other| other.prerequisite_of.contains(&task.id));
        nodes.push(Node {
            id: &task.id,
            description: secrets.redact(&task.description),
            status: view.status,
            role: task.role,
            depends_on: task.depends_on.iter().chain(put_before.map(|other| &other.id)).collect(),
            provenance: project
                .provenance(monitor.history(), &task.id)
                .await?
                .into_iter()
                .map(step)
                .collect(),
            artefacts: (task.inputs.len() + outputs.len() > 0)
                .then_some(Artefacts { inputs: &task.inputs, outputs }),
        });
    }
    Ok(Export {
        schema_version: "1.0",
        exported_at: Timestamp::now().as_second(),
        workflow: Workflow { name, nodes },
    })
}
