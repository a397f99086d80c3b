//! Who waits for whom, as Mermaid, as DOT and as a drawing.

pub(crate) mod layout;

use std::fmt::Write;

use wreck_it_core::{Gate, Need, Status, text};
use wreck_it_engine::Monitor;
use wreck_it_engine::words::inert;
use wreck_it_host::Secrets;

/// Each edge leads from a node to one that waits for it.
pub struct Graph {
    /// Tasks are first, in file order.
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
}

pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) title: String,
    /// `None` for the start of a phase or an epic, which spares an edge from each task to each.
    pub(crate) status: Option<Status>,
    /// A gate that holds nothing back is not.
    is_used: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    /// Whether it leads from a task to its epic, or to the next phase.
    pub(crate) is_membership: bool,
}

/// A fill and an outline, for black text.
fn colours(status: Status) -> [&'static str; 2] {
    match status {
        Status::Completed => ["#d4f2dc", "#1a7f37"],
        Status::Failed => ["#ffdcd9", "#cf222e"],
        Status::InProgress => ["#d6eaff", "#0969da"],
        Status::Pending => ["#ffffff", "#6e7781"],
        Status::Skipped => ["#e8e8e8", "#b0b0b0"],
    }
}

impl Graph {
    pub fn of(monitor: &Monitor, secrets: &Secrets) -> Self {
        let plan = monitor.plan();
        let task = |view: wreck_it_engine::TaskView| Node {
            name: inert(view.task.id.as_str()),
            title: inert(&text::headline(&secrets.redact(&view.task.description), 48)),
            status: Some(view.status),
            is_used: true,
        };
        let gate = |gate: &Gate| Node {
            name: match *gate {
                Gate::Epic(epic) => inert(&format!("start of {}", plan.tasks()[epic].id)),
                Gate::Phase(phase) => format!("phase {phase}"),
            },
            title: String::new(),
            status: None,
            is_used: false,
        };
        let mut nodes: Vec<_> =
            monitor.overview().tasks().map(task).chain(plan.gates().iter().map(gate)).collect();
        let mut edges = Vec::new();
        for &to in plan.dependants_first().iter().rev() {
            let needs = plan.needs(to).filter(|&(from, _)| nodes[from].is_used);
            edges.extend(needs.map(|(from, need)| Edge {
                from,
                to,
                is_membership: need == Need::Member,
            }));
            nodes[to].is_used |= edges.last().is_some_and(|edge| edge.to == to);
        }
        edges.sort_by_key(|edge| (edge.to, edge.from));
        edges.dedup_by_key(|edge| (edge.to, edge.from));
        Self { nodes, edges }
    }

    fn used_nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.is_used)
    }

    /// Nodes go by number, so that no id can be taken for syntax.
    pub fn mermaid(&self) -> String {
        let escaped = |text: &str| -> String {
            let is_plain = |c: char| c.is_alphanumeric() || " -.,".contains(c);
            text.chars()
                .map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
                .collect()
        };
        let mut source = "flowchart TD\n".to_owned();
        for (number, Node { name, title, status, .. }) in self.used_nodes() {
            let _ = match status {
                Some(status) => writeln!(
                    source,
                    "  n{number}[\"{}<br>{}\"]:::{status}",
                    escaped(name),
                    escaped(title)
                ),
                None => writeln!(source, "  n{number}([\"{}\"])", escaped(name)),
            };
        }
        for Edge { from, to, is_membership } in &self.edges {
            let _ =
                writeln!(source, "  n{from} {} n{to}", if *is_membership { "-.->" } else { "-->" });
        }
        for &status in Status::ALL
            .iter()
            .filter(|&&status| self.nodes.iter().any(|node| node.status == Some(status)))
        {
            let [fill, outline] = colours(status);
            let _ = writeln!(source, "  classDef {status} fill:{fill},stroke:{outline},color:#000");
        }
        source
    }

    pub fn dot(&self) -> String {
        let escaped =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut source = "digraph tasks {\n  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\"];\n".to_owned();
        for (number, Node { name, title, status, .. }) in self.used_nodes() {
            let _ = match status.map(colours) {
                Some([fill, outline]) => writeln!(
                    source,
                    "  n{number} [label=\"{}\\n{}\", fillcolor=\"{fill}\", color=\"{outline}\"];",
                    escaped(name),
                    escaped(title)
                ),
                None => writeln!(
                    source,
                    "  n{number} [label=\"{}\", shape=ellipse, style=dashed];",
                    escaped(name)
                ),
            };
        }
        for Edge { from, to, is_membership } in &self.edges {
            let _ = writeln!(
                source,
                "  n{from} -> n{to}{};",
                if *is_membership { " [style=dashed]" } else { "" }
            );
        }
        source + "}\n"
    }
}
