//! A schedule and a train, run against a model of git in which steps finish in random order.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use wreck_it_core::{AttemptId, CommitId, Plan, Task};
use wreck_it_scheduler::{Gives, Report, Schedule, Speculation, Standing, Start, Step, Train};

/// The attempts whose changes a commit holds.
type Tree = BTreeSet<u64>;

struct World {
    random: fastrand::Rng,
    plan: Arc<Plan>,
    schedule: Schedule,
    train: Train,
    branch: CommitId,
    commits: HashMap<CommitId, (Option<CommitId>, Tree)>,
    verified: Vec<CommitId>,
    /// The task of each attempt.
    attempts: Vec<usize>,
    /// Attempts that fail on any tree, fail together, or cannot be merged.
    broken: Tree,
    clashes: Vec<(u64, u64)>,
    conflicts: Vec<(u64, u64)>,
    /// Agents at work, with no step, and steps in progress.
    busy: Vec<(AttemptId, Option<Step>)>,
    landed: Vec<usize>,
    speculation: Speculation,
    /// For each attempt that has neither landed nor ended, the others that it was started on.
    rests_on: HashMap<AttemptId, Vec<AttemptId>>,
    failures: Vec<usize>,
    /// How often things go wrong, from 0 to 1.
    trouble: f32,
    checks: usize,
}

fn commit_id(number: usize) -> CommitId {
    format!("{number:040}").try_into().unwrap()
}

impl World {
    fn new(seed: u64, trouble: f32) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let tasks = (0..random.usize(1..25)).map(|n| {
            let mut task = Task::new(n.to_string().parse().unwrap(), "do it");
            let earlier = (0..n).filter(|_| random.u8(..8) == 0);
            task.depends_on = earlier.map(|n| n.to_string().parse().unwrap()).collect();
            task
        });
        let plan = Arc::new(Plan::new(tasks.collect(), |_| false).unwrap());
        Self {
            schedule: Schedule::new(plan.clone(), |_| Standing {
                due: true,
                gives: Gives::Nothing,
            }),
            train: Train::new(commit_id(0)),
            branch: commit_id(0),
            commits: HashMap::from([(commit_id(0), (None, Tree::new()))]),
            verified: vec![],
            attempts: vec![],
            broken: Tree::new(),
            clashes: vec![],
            conflicts: vec![],
            busy: vec![],
            landed: vec![],
            checks: 0,
            speculation: if seed.is_multiple_of(2) {
                Speculation::None
            } else {
                Speculation::OnDependencies
            },
            rests_on: HashMap::new(),
            failures: vec![],
            random,
            plan,
            trouble,
        }
    }

    fn run(&mut self) {
        for _ in 0..100_000 {
            self.take_steps();
            self.start_agents();
            if self.busy.is_empty() {
                return;
            }
            if self.random.f32() < self.trouble / 10.0 {
                self.branch = self.commit(&self.branch.clone(), None);
                if self.random.bool() {
                    self.train.move_tip(self.branch.clone());
                }
            }
            let (id, step) = self.busy.swap_remove(self.random.usize(..self.busy.len()));
            self.finish(id, step);
        }
        panic!("the run does not end");
    }

    fn start_agents(&mut self) {
        while self.busy.iter().filter(|(_, step)| step.is_none()).count() < 4 {
            let flight =
                |id: AttemptId| Some((self.attempts[id.0 as usize], &self.rests_on.get(&id)?[..]));
            let start = self.speculation.next_start(&self.schedule, &self.train, flight, |_| true);
            let Some(Start { task, base, rests_on, .. }) = start else { return };
            let in_base: Vec<usize> =
                self.commits[&base].1.iter().map(|&id| self.attempts[id as usize]).collect();
            assert!(
                self.plan.needs(task).all(|(needed, _)| in_base.contains(&needed)),
                "started without a dependency"
            );
            self.schedule.start(task);
            let id = self.attempts.len() as u64;
            self.rests_on.insert(AttemptId(id), rests_on);
            self.attempts.push(task);
            self.busy.push((AttemptId(id), None));
            if self.random.f32() < self.trouble {
                let other = self.random.u64(id.saturating_sub(4)..=id);
                match self.random.u8(..3) {
                    0 => drop(self.broken.insert(id)),
                    1 => self.clashes.push((id, other)),
                    _ => self.conflicts.push((id, other)),
                }
            }
        }
    }

    /// Ends an attempt, and all that were started on it. Those get another turn for free.
    fn withdraw(&mut self, id: AttemptId) {
        self.rests_on.remove(&id);
        self.train.remove(id);
        self.busy.retain(|(busy, _)| *busy != id);
        while let Some(orphan) = self
            .rests_on
            .iter()
            .filter(|(_, parents)| parents.contains(&id))
            .map(|(&id, _)| id)
            .min()
        {
            self.withdraw(orphan);
            self.schedule.requeue(self.attempts[orphan.0 as usize]);
        }
    }

    fn take_steps(&mut self) {
        let steps = self.train.steps();
        let is_settled = steps.is_empty();
        for (id, step) in steps {
            let running = self.busy.iter().find(|(busy, _)| *busy == id);
            match step {
                _ if !self.rests_on.contains_key(&id) => {}
                Step::Abort => assert!(matches!(running, Some((_, Some(Step::Check { .. }))))),
                _ if running.is_some() => panic!("two steps at once for one car"),
                Step::SendBack => {
                    self.withdraw(id);
                    self.schedule.requeue(self.attempts[id.0 as usize]);
                }
                step => self.busy.push((id, Some(step))),
            }
        }
        if !is_settled {
            self.take_steps();
        }
    }

    fn commit(&mut self, parent: &CommitId, change: Option<u64>) -> CommitId {
        let tree = self.commits[parent].1.iter().copied().chain(change).collect();
        let id = commit_id(self.commits.len());
        self.commits.insert(id.clone(), (Some(parent.clone()), tree));
        id
    }

    fn holds_pair(&self, commit: &CommitId, pairs: &[(u64, u64)]) -> bool {
        let tree = &self.commits[commit].1;
        pairs.iter().any(|(a, b)| tree.contains(a) && tree.contains(b))
    }

    fn passes(&self, commit: &CommitId) -> bool {
        self.commits[commit].1.is_disjoint(&self.broken) && !self.holds_pair(commit, &self.clashes)
    }

    fn finish(&mut self, id: AttemptId, step: Option<Step>) {
        let task = self.attempts[id.0 as usize];
        let report = match step {
            None => return self.train.board(id),
            Some(Step::Stack { onto }) => {
                let commit = self.commit(&onto, Some(id.0));
                let conflicts = self.holds_pair(&commit, &self.conflicts);
                if conflicts { Report::Conflicted } else { Report::Stacked(commit) }
            }
            Some(Step::Check { commit, .. }) => {
                self.checks += 1;
                let passes = self.passes(&commit);
                self.verified.extend(passes.then_some(commit));
                if passes { Report::Passed } else { Report::Failed }
            }
            Some(Step::Judge { onto, commit }) => {
                assert!(self.passes(&onto) && !self.passes(&commit), "blamed another's fault");
                self.withdraw(id);
                self.failures.push(task);
                if self.failures.iter().filter(|&&failed| failed == task).count() < 3 {
                    self.schedule.requeue(task);
                }
                return;
            }
            Some(Step::Land { onto, .. }) if onto != self.branch => {
                Report::TipMoved(self.branch.clone())
            }
            Some(Step::Land { onto, commit }) => {
                assert!(self.verified.contains(&commit), "landed a commit that was not checked");
                assert_eq!(self.commits[&commit].0, Some(onto), "not a fast-forward");
                assert!(!self.landed.contains(&task), "landed twice");
                assert!(self.plan.needs(task).all(|(needed, _)| self.landed.contains(&needed)));
                self.landed.push(task);
                self.rests_on.remove(&id);
                self.rests_on
                    .values_mut()
                    .for_each(|parents| parents.retain(|&parent| parent != id));
                self.schedule.complete(task);
                self.branch = commit;
                Report::Landed
            }
            Some(Step::Abort | Step::SendBack) => unreachable!("these take no time"),
        };
        self.train.report(id, report);
    }
}

#[test]
fn only_verified_trees_land_and_the_run_ends_whatever_goes_wrong() {
    for seed in 0..500 {
        let mut world = World::new(seed, 0.4);
        world.run();
        for task in (0..world.plan.tasks().len()).filter(|task| !world.landed.contains(task)) {
            let tries = world.failures.iter().filter(|&&failed| failed == task).count();
            assert!(
                tries == 3 || world.schedule.blockers(task).next().is_some(),
                "seed {seed} lost {task}"
            );
        }
    }
}

#[test]
fn each_task_is_checked_once_when_nothing_fails() {
    for seed in 0..200 {
        let mut world = World::new(seed, 0.0);
        world.run();
        let tasks = world.plan.tasks().len();
        assert_eq!((world.landed.len(), world.checks), (tasks, tasks), "seed {seed}");
    }
}
