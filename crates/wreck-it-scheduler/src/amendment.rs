//! Turns the tasks that a model proposes into ones that may join the plan.
//!
//! A proposal can only add. No existing task is changed or removed, and no field that would loosen
//! a rule is taken.

use std::collections::{HashMap, HashSet};

use wreck_it_core::{
    ArtefactKind, Digest, History, Input, Plan, Problem, Role, Status, Task, TaskId, text,
};

const MOST_PLANNED: usize = 200;
const MOST_FOLLOW_UPS: usize = 20;
const MOST_PIECES: usize = 8;
/// A task that is this many agents away from a person's task or goal may add no more.
const LAST_GENERATION: u32 = 2;

/// The backlog as it stands.
#[derive(Clone, Copy)]
pub struct Amender<'a> {
    pub plan: &'a Plan,
    pub history: &'a History,
}

/// What a re-planner's reply comes to.
#[derive(Clone, Debug, PartialEq)]
pub struct Replan {
    pub revision: Option<String>,
    pub tasks: Vec<Task>,
    /// How many of them take the failed task's place. 0 if it still has work of its own.
    pub pieces: usize,
}

impl Amender<'_> {
    /// `is_reviewed` says that a person will see the plan before choosing to run it.
    pub fn plan_for_goal(
        self,
        proposed: Vec<Task>,
        is_reviewed: bool,
    ) -> Result<Vec<Task>, Problem> {
        at_most(&proposed, MOST_PLANNED)?;
        let tame = |task: Task| {
            let may_edit = if is_reviewed { task.may_edit.clone() } else { Vec::new() };
            Task { may_edit, ..tamed(task, Role::Planner) }
        };
        let tasks = self.validated(self.fitted(
            proposed.into_iter().map(tame).collect(),
            None,
            Some(Status::Skipped),
        )?)?;
        if tasks.is_empty() {
            return Err(Problem::new(
                "the plan has no new task",
                "Give the tasks that reach the goal.",
            ));
        }
        Ok(tasks)
    }

    /// Also says how many were left out for being over the limits.
    pub fn follow_ups(
        self,
        origin: usize,
        mut proposed: Vec<Task>,
        room: usize,
    ) -> Result<(Vec<Task>, usize), Problem> {
        let author = self.plan.tasks()[origin].role;
        // What a recurring task asks for may be due again. What a person skipped stays skipped.
        let repeatable = self.plan.tasks()[origin].is_recurring().then_some(Status::Completed);
        proposed = self.fitted(
            proposed.into_iter().map(|task| tamed(task, author)).collect(),
            Some(origin),
            repeatable,
        )?;
        proposed = self.validated(proposed)?;
        let room = if self.may_add(origin) { room.min(MOST_FOLLOW_UPS) } else { 0 };
        Ok(cut_to(room, proposed))
    }

    /// The same for what another backlog's agent has proposed for this one.
    pub fn dropped(self, proposed: Vec<Task>, room: usize) -> Result<(Vec<Task>, usize), Problem> {
        at_most(&proposed, MOST_PLANNED)?;
        let tasks = proposed.into_iter().map(|task| tamed(task, Role::Ideas)).collect();
        Ok(cut_to(room, self.validated(self.fitted(tasks, None, None)?)?))
    }

    /// Tasks that an evaluator waits for before it looks again.
    pub fn fixes(self, evaluator: usize, proposed: Vec<Task>) -> Result<Vec<Task>, Problem> {
        at_most(&proposed, MOST_PIECES)?;
        let Task { id, outputs, .. } = &self.plan.tasks()[evaluator];
        let fix = |task| {
            let mut task = Task { role: Role::Implementer, ..tamed(task, Role::Evaluator) };
            task.depends_on.retain(|needed| needed != id);
            task.inputs.retain(|input| input.task != *id);
            task.inputs
                .extend(outputs.iter().map(|it| Input { task: id.clone(), name: it.name.clone() }));
            task
        };
        let tasks = self.fitted(
            proposed.into_iter().map(fix).collect(),
            Some(evaluator),
            Some(Status::Skipped),
        )?;
        self.validated(self.put_before(evaluator, tasks))
    }

    /// The failed task stays, with its text, criteria, `verify` and dependants, and waits for the new
    /// ones. A reply may repeat the rest of the plan, which is passed over.
    pub fn replan(self, failed: usize, mut proposed: Vec<Task>) -> Result<Replan, Problem> {
        let original = &self.plan.tasks()[failed];
        let kept = proposed.iter().find(|task| task.id == original.id).cloned();
        proposed.retain(|task| self.plan.position(&task.id).is_none());
        at_most(&proposed, if self.may_add(failed) { MOST_PIECES } else { 0 })?;
        let piece = |task| Task {
            may_edit: original.may_edit.clone(),
            agent: original.agent.clone(),
            labels: original.labels.clone(),
            inputs: original.inputs.clone(),
            timeout_seconds: original.timeout_seconds,
            ..tamed(task, Role::Replanner)
        };
        let tasks = self.fitted(
            proposed.into_iter().map(piece).collect(),
            Some(failed),
            Some(Status::Skipped),
        )?;
        let tasks = self.validated(self.put_before(failed, tasks))?;
        let before = tasks.iter().filter(|task| !task.prerequisite_of.is_empty()).count();
        let pieces = if kept.is_some() { 0 } else { before };
        let revision = kept
            .filter(|task| task.fingerprint() != original.fingerprint())
            .map(|task| task.description);
        if revision.is_none() && before == 0 {
            let fix = format!(
                "Rewrite \"{}\", split it, or add a task that comes before it. It cannot be dropped.",
                original.id
            );
            return Err(Problem::new("this changes nothing for the failed task", fix));
        }
        Ok(Replan { revision, tasks, pieces })
    }

    pub fn may_add(self, origin: usize) -> bool {
        self.history
            .task(&self.plan.tasks()[origin].id)
            .is_none_or(|record| record.generation < LAST_GENERATION)
    }

    /// Drops the tasks that the plan has already, unless theirs is the status `repeatable`, and gives
    /// the rest ids and phases that fit in it.
    fn fitted(
        self,
        proposed: Vec<Task>,
        origin: Option<usize>,
        repeatable: Option<Status>,
    ) -> Result<Vec<Task>, Problem> {
        let gist = |task: &Task| {
            Digest::of_words(
                task.description.to_lowercase().trim_end_matches(['.', '!', ' ', '\n']),
            )
        };
        let counts = |task: &&Task| {
            self.history.task(&task.id).is_none_or(|record| Some(record.status) != repeatable)
        };
        let mut known: HashMap<_, _> = self
            .plan
            .tasks()
            .iter()
            .filter(counts)
            .map(|task| (gist(task), task.id.clone()))
            .collect();
        let wanted: HashSet<_> = proposed.iter().map(|task| task.id.clone()).collect();
        let (mut renamed, mut tasks) = (HashMap::new(), Vec::new());
        for mut task in proposed {
            let id = known
                .get(&gist(&task))
                .cloned()
                .map_or_else(|| self.free_id(&task.id, &wanted), Ok)?;
            if renamed.insert(task.id.clone(), id.clone()).is_some() {
                return Err(Problem::new(
                    format!("two tasks have the id \"{}\"", task.id),
                    "Give each an id of its own.",
                ));
            }
            if known.insert(gist(&task), id.clone()).is_none() {
                task.id = id;
                tasks.push(task);
            }
        }
        let new: HashSet<_> = tasks.iter().map(|task| task.id.clone()).collect();
        for task in &mut tasks {
            let inputs = task.inputs.iter_mut().map(|input| &mut input.task);
            for id in task.depends_on.iter_mut().chain(&mut task.parent_id).chain(inputs) {
                // A task that took an old one's id and depends on that id means the old one.
                if let Some(now) = renamed.get(id).filter(|&now| *now != task.id) {
                    *id = now.clone();
                }
            }
            // A task with a child becomes an epic, and is never run.
            task.parent_id = task.parent_id.take().filter(|parent| new.contains(parent));
        }
        let needed =
            tasks.iter().flat_map(|task| &task.depends_on).filter_map(|id| self.plan.position(id));
        let earliest = needed.chain(origin).filter_map(|task| self.plan.phase_of(task)).max();
        tasks.iter_mut().for_each(|task| task.phase = task.phase.max(earliest));
        Ok(tasks)
    }

    fn free_id(self, id: &TaskId, wanted: &HashSet<TaskId>) -> Result<TaskId, Problem> {
        let is_taken =
            |id: &TaskId| self.plan.position(id).is_some() || self.history.task(id).is_some();
        let mut free = id.clone();
        for number in 2.. {
            if !is_taken(&free) && (free == *id || !wanted.contains(&free)) {
                break;
            }
            free = format!("{id}-{number}").parse()?;
        }
        Ok(free)
    }

    /// Has a task wait for the new ones, which take its place in the order. Those that themselves
    /// wait for it are left to come after.
    fn put_before(self, position: usize, mut tasks: Vec<Task>) -> Vec<Task> {
        let task = &self.plan.tasks()[position];
        let mut later = self.waiting_for(position);
        while let Some(next) = tasks.iter().find(|new| {
            !later.contains(&new.id) && new.depends_on.iter().any(|id| later.contains(id))
        }) {
            later.insert(next.id.clone());
        }
        let ids: HashSet<_> = tasks.iter().map(|new| new.id.clone()).collect();
        let is_plain_list =
            !tasks.iter().flat_map(|new| &new.depends_on).any(|id| ids.contains(id));
        let mut previous = None;
        for new in tasks.iter_mut().filter(|new| !later.contains(&new.id)) {
            new.depends_on.extend(previous.replace(new.id.clone()).filter(|_| is_plain_list));
            new.prerequisite_of = vec![task.id.clone()];
            (new.phase, new.priority) = (self.plan.phase_of(position), task.priority);
            new.parent_id.clone_from(&task.parent_id);
            let missing: Vec<_> =
                task.depends_on.iter().filter(|id| !new.depends_on.contains(id)).cloned().collect();
            new.depends_on.extend(missing);
        }
        tasks
    }

    /// A task, and all that wait for it however indirectly.
    fn waiting_for(self, position: usize) -> HashSet<TaskId> {
        let (mut seen, mut next) = (HashSet::from([position]), vec![position]);
        while let Some(node) = next.pop() {
            next.extend(
                self.plan
                    .dependants(node)
                    .map(|(other, _)| other)
                    .filter(|&other| seen.insert(other)),
            );
        }
        seen.into_iter().filter_map(|node| Some(self.plan.tasks().get(node)?.id.clone())).collect()
    }

    fn validated(self, tasks: Vec<Task>) -> Result<Vec<Task>, Problem> {
        if let Some((task, feature)) =
            tasks.iter().find_map(|task| Some((task, task.unsupported()?)))
        {
            return Err(Problem::new(
                format!("task \"{}\" has {feature}", task.id),
                "Leave that out.",
            ));
        }
        let was_completed =
            |id: &_| self.history.task(id).is_some_and(|record| record.has_completed);
        Plan::new([self.plan.tasks(), &tasks].concat(), was_completed)
            .map_err(|error| error.problem)?;
        Ok(tasks)
    }
}

/// Also says how many are left out.
fn cut_to(room: usize, mut proposed: Vec<Task>) -> (Vec<Task>, usize) {
    let (all, mut gone) = (proposed.len(), HashSet::new());
    let mut leaving = proposed.split_off(room.min(all));
    // What needs a task that is left out goes with it.
    while !leaving.is_empty() {
        gone.extend(leaving.into_iter().map(|task| task.id));
        leaving =
            proposed.extract_if(.., |task| references(task).any(|id| gone.contains(id))).collect();
    }
    let left_out = all - proposed.len();
    (proposed, left_out)
}

/// Only what says what is to be done, and in which order.
fn tamed(task: Task, author: Role) -> Task {
    Task {
        role: task.role,
        phase: task.phase,
        depends_on: task.depends_on,
        parent_id: task.parent_id,
        complexity: task.complexity,
        acceptance_criteria: task.acceptance_criteria,
        verify: task.verify,
        inputs: task.inputs,
        outputs: task
            .outputs
            .into_iter()
            .filter(|it| it.kind != ArtefactKind::SubTaskManifest)
            .collect(),
        labels: task.labels,
        generated_by: Some(author),
        ..Task::new(task.id, task.description)
    }
}

fn references(task: &Task) -> impl Iterator<Item = &TaskId> {
    task.depends_on.iter().chain(&task.parent_id).chain(task.inputs.iter().map(|input| &input.task))
}

fn at_most(tasks: &[Task], most: usize) -> Result<(), Problem> {
    if tasks.len() <= most {
        return Ok(());
    }
    Err(Problem::new(
        format!("that is {}", text::count(tasks.len(), "new task")),
        format!("At most {most} may be added here."),
    ))
}
