//! Which tasks are ready, and which of them goes first.
//!
//! Building a schedule is linear in the plan. After that, each start and finish touches only the
//! task and its direct dependants.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use wreck_it_core::Plan;

use crate::{Gives, Standing};

/// A plain list relies on its order, so it runs one task at a time.
pub fn default_jobs(plan: &Plan) -> usize {
    if plan.is_plain_list() { 1 } else { 4 }
}

/// Priority, then the longest remaining chain, then its place in the list, then its position.
type Rank = (Reverse<i64>, Reverse<u64>, usize, usize);

#[derive(Clone, Debug)]
struct Node {
    standing: Standing,
    unmet: usize,
    /// The complexity of this task and of the longest run of unfinished tasks behind it.
    chain: u64,
    /// Its position or, for a prerequisite that was added later, that of the task it is for.
    place: usize,
}

/// Tasks are named by their position in the plan.
#[derive(Clone, Debug)]
pub struct Schedule {
    plan: Arc<Plan>,
    nodes: Vec<Node>,
    ready: BTreeSet<Rank>,
}

impl Schedule {
    pub fn new(plan: Arc<Plan>, standing_of: impl Fn(usize) -> Standing) -> Self {
        let waiting = Standing { due: false, gives: Gives::Nothing };
        let node = |place| Node { standing: waiting, unmet: 0, chain: 0, place };
        let mut nodes: Vec<_> = (0..plan.dependants_first().len()).map(node).collect();
        for &task in plan.dependants_first().iter().filter(|&&node| node < plan.tasks().len()) {
            let waiting =
                plan.tasks()[task].prerequisite_of.iter().filter_map(|id| plan.position(id));
            nodes[task].place = waiting.map(|other| nodes[other].place).fold(task, usize::min);
        }
        let given: Vec<Standing> = (0..plan.tasks().len()).map(standing_of).collect();
        for (task, &standing) in given.iter().enumerate() {
            let put_aside = plan.lineage(task).any(|task| given[task] == Standing::PUT_ASIDE);
            if put_aside && standing.gives != Gives::Everything {
                nodes[task].standing = Standing::PUT_ASIDE;
            } else if !plan.is_epic(task) {
                nodes[task].standing = standing;
            }
        }
        let mut schedule = Self { plan, nodes, ready: BTreeSet::new() };
        schedule.measure_chains();
        schedule.count_needs();
        schedule
    }

    /// The tasks that could start now, best first.
    pub fn ready(&self) -> impl Iterator<Item = usize> {
        self.ready.iter().map(|&(.., task)| task)
    }

    pub fn is_due(&self, task: usize) -> bool {
        self.nodes[task].standing.due
    }

    /// Whether the task is complete as far as its dependants care. For an epic this is derived.
    pub fn is_met(&self, task: usize) -> bool {
        self.nodes[task].standing.gives == Gives::Everything
    }

    /// Whether the task, or an epic that it is part of, was skipped.
    pub fn is_put_aside(&self, task: usize) -> bool {
        self.nodes[task].standing == Standing::PUT_ASIDE
    }

    pub fn start(&mut self, task: usize) {
        self.nodes[task].standing.due = false;
        self.ready.remove(&self.rank(task));
    }

    /// Gives a task that was started another turn.
    pub fn requeue(&mut self, task: usize) {
        self.nodes[task].standing.due = true;
        self.offer(task);
    }

    /// Releases the dependants of `task`, and returns the epics that complete with it.
    pub fn complete(&mut self, task: usize) -> Vec<usize> {
        let plan = Arc::clone(&self.plan);
        let mut epics = Vec::new();
        let mut finished = vec![task];
        while let Some(node) = finished.pop() {
            let gave = std::mem::replace(&mut self.nodes[node].standing.gives, Gives::Everything);
            for (dependant, _) in plan.dependants(node).filter(|&(_, need)| !gave.meets(need)) {
                self.nodes[dependant].unmet -= 1;
                if self.completes_by_itself(dependant) {
                    finished.push(dependant);
                    epics.extend(plan.is_epic(dependant).then_some(dependant));
                }
                self.offer(dependant);
            }
        }
        epics
    }

    /// The tasks that `task` is still waiting for. An epic is followed by its open children.
    pub fn blockers(&self, task: usize) -> impl Iterator<Item = usize> {
        let unmet = |node| {
            let needs = self
                .plan
                .needs(node)
                .filter(|&(needed, need)| !self.nodes[needed].standing.gives.meets(need));
            needs.map(|(needed, _)| needed)
        };
        // Lazy, since a phase may hold thousands of tasks and most callers want only the first.
        let (mut paths, mut seen) = (vec![unmet(task)], HashSet::new());
        std::iter::from_fn(move || {
            loop {
                match paths.last_mut()?.next() {
                    None => drop(paths.pop()),
                    Some(node) if !seen.insert(node) => {}
                    Some(node) => {
                        paths.extend(self.is_derived(node).then(|| unmet(node)));
                        if node < self.plan.tasks().len() {
                            return Some(node);
                        }
                    }
                }
            }
        })
    }

    /// The order in which tasks would start if they ran one at a time and all succeeded.
    pub fn forecast(mut self) -> Vec<usize> {
        let mut order = Vec::new();
        while let Some(&(.., task)) = self.ready.first() {
            self.start(task);
            self.complete(task);
            order.push(task);
        }
        order
    }

    fn measure_chains(&mut self) {
        if self.plan.is_plain_list() {
            return;
        }
        for &node in self.plan.dependants_first() {
            if self.nodes[node].standing.gives != Gives::Nothing && !self.is_due(node) {
                continue;
            }
            let behind = self.plan.dependants(node).map(|(next, _)| self.nodes[next].chain).max();
            let own = if self.is_derived(node) { 0 } else { self.plan.tasks()[node].complexity };
            self.nodes[node].chain = u64::from(own) + behind.unwrap_or(0);
        }
    }

    fn count_needs(&mut self) {
        let plan = Arc::clone(&self.plan);
        for &node in plan.dependants_first().iter().rev() {
            let is_unmet =
                |&(needed, need): &(usize, _)| !self.nodes[needed].standing.gives.meets(need);
            self.nodes[node].unmet = plan.needs(node).filter(is_unmet).count();
            if self.completes_by_itself(node) {
                self.nodes[node].standing.gives = Gives::Everything;
            }
            self.offer(node);
        }
    }

    /// Gates and epics are never run.
    fn is_derived(&self, node: usize) -> bool {
        node >= self.plan.tasks().len() || self.plan.is_epic(node)
    }

    fn completes_by_itself(&self, node: usize) -> bool {
        let Node { standing, unmet, .. } = &self.nodes[node];
        self.is_derived(node) && *unmet == 0 && standing.gives == Gives::Nothing
    }

    fn offer(&mut self, node: usize) {
        if self.is_due(node) && self.nodes[node].unmet == 0 {
            self.ready.insert(self.rank(node));
        }
    }

    fn rank(&self, task: usize) -> Rank {
        let Node { chain, place, .. } = self.nodes[task];
        (Reverse(self.plan.tasks()[task].priority), Reverse(chain), place, task)
    }
}
