//! A list of tasks as a checked graph of who waits for whom.
//!
//! Tasks are the first nodes, in file order. After them come *gates*, which stand for "this epic
//! may start" and "this phase may start". Gates keep the graph linear in the size of the plan: a
//! phase of 1,000 tasks behind another takes 2,000 edges rather than a million.

use std::collections::{BTreeMap, HashMap};

use petgraph::algo::{astar, has_path_connecting, kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use petgraph::{Direction, Incoming, Outgoing};

use crate::{Problem, Role, Task, TaskId, text};

const MAX_EPIC_DEPTH: usize = 64;

/// Why one node waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// It is named in `depends_on`, or it is a gate.
    Dependency,
    /// It produces an input.
    Input,
    /// It belongs to the epic, or to a lower phase.
    Member,
}

/// What a node that is no task stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// The epic at this position may start.
    Epic(usize),
    /// This phase may start.
    Phase(u32),
}

/// Why a list of tasks is not a plan, and the position of the task at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct PlanError {
    pub task: usize,
    pub problem: Problem,
}

/// Tasks with distinct ids, whose references resolve and form no cycle.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    tasks: Vec<Task>,
    positions: HashMap<TaskId, usize>,
    /// For each epic, its gate.
    epics: HashMap<usize, NodeIndex>,
    gates: Vec<Gate>,
    /// Edges lead from a node to what it waits for.
    graph: DiGraph<(), Need>,
    dependants_first: Vec<usize>,
}

impl Plan {
    /// Checks `tasks`. A reference to an absent task is met if `was_completed` says so.
    pub fn new(
        tasks: Vec<Task>,
        was_completed: impl Fn(&TaskId) -> bool,
    ) -> Result<Self, PlanError> {
        let mut plan = Self { tasks, ..Self::default() };
        plan.index_tasks()?;
        plan.check_references(&was_completed)?;
        plan.link_epics()?;
        plan.link_dependencies();
        plan.link_phases();
        plan.sort()?;
        if plan.link_inputs() {
            plan.sort()?;
        }
        Ok(plan)
    }

    /// In the order of their source.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// A task's index in [`Self::tasks`], which is how other methods name it.
    pub fn position(&self, id: &TaskId) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// The task with this id.
    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.position(id).map(|position| &self.tasks[position])
    }

    /// Like [`Self::position`], for an id that a person typed.
    pub fn find(&self, id: &TaskId) -> Result<usize, Problem> {
        self.position(id).ok_or_else(|| {
            Problem::new(format!("there is no task \"{id}\""), self.suggestion(id, None))
        })
    }

    /// The nodes that come after the tasks, in order.
    pub fn gates(&self) -> &[Gate] {
        &self.gates
    }

    /// Whether the task at this position has subtasks.
    pub fn is_epic(&self, task: usize) -> bool {
        self.epics.contains_key(&task)
    }

    /// The task itself, then the epics that it is part of, innermost first.
    pub fn lineage(&self, task: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(task), |&task| {
            self.position(self.tasks[task].parent_id.as_ref()?)
        })
    }

    /// The task's own phase, else its epic's.
    pub fn phase_of(&self, task: usize) -> Option<u32> {
        self.lineage(task).find_map(|task| self.tasks[task].phase)
    }

    /// Whether none of the user's tasks says anything about order, so that the order of the file is
    /// all there is, or they are in a format that runs one at a time. A planner's tasks count where the
    /// user has no list of their own.
    pub fn is_plain_list(&self) -> bool {
        let unordered = |task: &Task| {
            task.depends_on.is_empty() && task.inputs.is_empty() && task.phase.is_none()
        };
        let by = |author| self.tasks.iter().filter(move |task| task.generated_by == author);
        self.tasks.iter().any(Task::is_spec)
            || by(None).all(|task| task.origin.is_in_line || unordered(task))
                && (by(None).nth(1).is_some() || by(Some(Role::Planner)).all(unordered))
    }

    /// Every node, tasks and gates alike, each before all that it waits for.
    pub fn dependants_first(&self) -> &[usize] {
        &self.dependants_first
    }

    /// What `node` waits for.
    pub fn needs(&self, node: usize) -> impl Iterator<Item = (usize, Need)> {
        self.neighbours(node, Outgoing)
    }

    /// What waits for `node`.
    pub fn dependants(&self, node: usize) -> impl Iterator<Item = (usize, Need)> {
        self.neighbours(node, Incoming)
    }

    fn neighbours(&self, node: usize, way: Direction) -> impl Iterator<Item = (usize, Need)> {
        self.graph.edges_directed(NodeIndex::new(node), way).map(move |edge| {
            let other = if way == Outgoing { edge.target() } else { edge.source() };
            (other.index(), *edge.weight())
        })
    }

    fn index_tasks(&mut self) -> Result<(), PlanError> {
        for (position, task) in self.tasks.iter().enumerate() {
            self.graph.add_node(());
            if let Some(first) = self.positions.insert(task.id.clone(), position) {
                let (id, first, second) = (&task.id, first + 1, position + 1);
                let message = format!("tasks {first} and {second} both have the id \"{id}\"");
                return Err(fault(position, message, "Give each task an id of its own."));
            }
        }
        Ok(())
    }

    fn check_references(&self, was_completed: &dyn Fn(&TaskId) -> bool) -> Result<(), PlanError> {
        for (position, task) in self.tasks.iter().enumerate() {
            // A person may remove a task without a thought for the pieces that an agent made of it.
            let wholes = task.prerequisite_of.iter().filter(|_| task.generated_by.is_none());
            let references = (task.depends_on.iter().map(|id| ("depends on", id)))
                .chain(wholes.map(|id| ("is a prerequisite of", id)))
                .chain(task.parent_id.iter().map(|id| ("has the parent", id)))
                .chain(task.inputs.iter().map(|input| ("takes an input from", &input.task)));
            for (verb, id) in references {
                if self.position(id).is_none() && !was_completed(id) {
                    let message =
                        format!("task \"{}\" {verb} \"{id}\", which does not exist", task.id);
                    return Err(fault(position, message, self.suggestion(id, Some(&task.id))));
                }
            }
            for input in &task.inputs {
                let Some(producer) = self.task(&input.task) else { continue };
                if !producer.outputs.iter().any(|output| output.name == input.name) {
                    let message = format!(
                        "task \"{}\" takes the input \"{input}\", which nothing produces",
                        task.id
                    );
                    let fix =
                        format!("Add \"{}\" to the outputs of \"{}\".", input.name, input.task);
                    return Err(fault(position, message, fix));
                }
            }
        }
        Ok(())
    }

    fn suggestion(&self, id: &TaskId, except: Option<&TaskId>) -> String {
        let others = self.tasks.iter().filter(|task| Some(&task.id) != except);
        match text::nearest(id.as_str(), others.map(|task| task.id.as_str())) {
            Some(nearest) => format!("The nearest id is \"{nearest}\"."),
            None => "Add that task first.".to_owned(),
        }
    }

    fn link_epics(&mut self) -> Result<(), PlanError> {
        let mut children = Vec::new();
        for task in 0..self.tasks.len() {
            let lineage: Vec<usize> = self.lineage(task).take(MAX_EPIC_DEPTH + 1).collect();
            if lineage.len() > MAX_EPIC_DEPTH {
                return Err(self.endless_lineage(&lineage));
            }
            if let Some(&epic) = lineage.get(1) {
                self.epics.entry(epic).or_insert_with(|| {
                    self.gates.push(Gate::Epic(epic));
                    self.graph.add_node(())
                });
                children.push((task, epic));
            }
        }
        for (child, epic) in children {
            let need = if self.tasks[child].origin.holds_its_epic {
                Need::Dependency
            } else {
                Need::Member
            };
            self.graph.add_edge(NodeIndex::new(epic), NodeIndex::new(child), need);
            self.graph.add_edge(self.start_of(child), self.epics[&epic], Need::Dependency);
        }
        Ok(())
    }

    fn endless_lineage(&self, lineage: &[usize]) -> PlanError {
        let last = lineage[MAX_EPIC_DEPTH];
        let message = match lineage[..MAX_EPIC_DEPTH].iter().rposition(|&task| task == last) {
            Some(start) => {
                format!("these tasks are each other's parents: {}", self.chain(&lineage[start..]))
            }
            None => format!("epics are nested more than {MAX_EPIC_DEPTH} deep"),
        };
        fault(last, message, "Remove a parent_id.")
    }

    /// The node that carries a task's needs. An epic's are on its gate, so its children share them.
    fn start_of(&self, task: usize) -> NodeIndex {
        self.epics.get(&task).copied().unwrap_or(NodeIndex::new(task))
    }

    fn link_dependencies(&mut self) {
        for (position, task) in self.tasks.iter().enumerate() {
            for id in &task.depends_on {
                let Some(needed) = self.position(id) else { continue };
                let reads_it = task.inputs.iter().any(|input| &input.task == id);
                let need = if reads_it { Need::Input } else { Need::Dependency };
                self.graph.add_edge(self.start_of(position), NodeIndex::new(needed), need);
            }
            for &waiting in task.prerequisite_of.iter().filter_map(|id| self.positions.get(id)) {
                self.graph.add_edge(
                    self.start_of(waiting),
                    NodeIndex::new(position),
                    Need::Dependency,
                );
            }
        }
    }

    fn link_phases(&mut self) {
        let mut phases: BTreeMap<u32, Vec<NodeIndex>> = BTreeMap::new();
        for task in (0..self.tasks.len()).filter(|&task| !self.is_epic(task)) {
            let phase = self.phase_of(task).unwrap_or(1);
            phases.entry(phase).or_default().push(NodeIndex::new(task));
        }
        let mut gate_before = None;
        for (lower, (phase, higher)) in phases.values().zip(phases.iter().skip(1)) {
            self.gates.push(Gate::Phase(*phase));
            let gate = self.graph.add_node(());
            // Edges are gone through from the last, and the nearest phase is the one to name as a blocker.
            if let Some(before) = gate_before.replace(gate) {
                self.graph.add_edge(gate, before, Need::Dependency);
            }
            self.graph.extend_with_edges(lower.iter().map(|&task| (gate, task, Need::Member)));
            for &task in higher {
                let audits = self.audits_read_by(task.index());
                if audits.is_empty() {
                    self.graph.add_edge(task, gate, Need::Dependency);
                    continue;
                }
                // Findings keep their phase from ending, and must still reach whoever mends them.
                let earlier = phases.range(..phase).flat_map(|(_, tasks)| tasks);
                let others = earlier.filter(|other| !audits.contains(&other.index()));
                self.graph.extend_with_edges(others.map(|&other| (task, other, Need::Member)));
            }
        }
    }

    fn audits_read_by(&self, task: usize) -> Vec<usize> {
        let producers =
            self.tasks[task].inputs.iter().filter_map(|input| self.position(&input.task));
        producers.filter(|&producer| self.tasks[producer].role == Role::SecurityGate).collect()
    }

    /// Makes each input a dependency unless that would close a cycle. Says whether any was added.
    fn link_inputs(&mut self) -> bool {
        let mut wanted = Vec::new();
        for (position, task) in self.tasks.iter().enumerate() {
            let implied = task.inputs.iter().filter(|input| !task.depends_on.contains(&input.task));
            let producers = implied.filter_map(|input| self.position(&input.task));
            wanted.extend(
                producers.map(|producer| (self.start_of(position), NodeIndex::new(producer))),
            );
        }
        if wanted.is_empty() {
            return false;
        }
        // Only an edge that is on a cycle once all are added can close one: search for those alone.
        let mut with_all = self.graph.clone();
        with_all.extend_with_edges(wanted.iter().map(|&(from, to)| (from, to, Need::Input)));
        let mut component = vec![0; with_all.node_count()];
        for (number, members) in kosaraju_scc(&with_all).into_iter().enumerate() {
            members.into_iter().for_each(|node| component[node.index()] = number);
        }
        for (reader, producer) in wanted {
            let suspect = component[reader.index()] == component[producer.index()];
            if !(suspect && has_path_connecting(&self.graph, producer, reader, None)) {
                self.graph.add_edge(reader, producer, Need::Input);
            }
        }
        true
    }

    fn sort(&mut self) -> Result<(), PlanError> {
        let order = toposort(&self.graph, None).map_err(|_| self.cycle())?;
        self.dependants_first = order.into_iter().map(NodeIndex::index).collect();
        Ok(())
    }

    /// The shortest cycle through the first task that is on one.
    fn cycle(&self) -> PlanError {
        let cyclic = |nodes: &Vec<NodeIndex>| {
            nodes.len() > 1 || self.graph.contains_edge(nodes[0], nodes[0])
        };
        let on_cycles = kosaraju_scc(&self.graph).into_iter().filter(cyclic).flatten();
        let start = on_cycles.min().unwrap_or_default();
        let closes = |node| self.graph.contains_edge(node, start);
        let (_, path) = astar(&self.graph, start, closes, |_| 1, |_| 0).unwrap_or_default();
        let mut nodes: Vec<usize> = path.into_iter().chain([start]).map(NodeIndex::index).collect();
        let fix = if nodes.iter().any(|&node| node >= self.tasks.len() || self.is_epic(node)) {
            "Remove one of these links. A task also waits for lower phases and for what its epic \
             depends on, and an epic waits for its children."
        } else {
            "Remove one of these links from depends_on."
        };
        nodes.retain(|&node| node < self.tasks.len());
        fault(
            start.index(),
            format!("these tasks wait for each other: {}", self.chain(&nodes)),
            fix,
        )
    }

    fn chain(&self, tasks: &[usize]) -> String {
        tasks.iter().map(|&task| self.tasks[task].id.as_str()).collect::<Vec<_>>().join(" -> ")
    }
}

fn fault(task: usize, message: String, fix: impl Into<String>) -> PlanError {
    PlanError { task, problem: Problem::new(message, fix) }
}
