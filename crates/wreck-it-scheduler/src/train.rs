//! The landing train: finished attempts, each stacked on those ahead of it and checked at the same
//! time as they are.
//!
//! Only the first car ever lands or is blamed, because only it stands on the real tip. A car that
//! fails further back waits for its turn while those behind it restack without it: if one ahead of
//! it turns out to be at fault, it gets another check on the new stack.

use wreck_it_core::{AttemptId, CommitId};

/// Work for the engine. Each step is answered by [`Train::report`] or [`Train::remove`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Make the car's change into a commit on `onto`.
    Stack {
        onto: CommitId,
    },
    Check {
        onto: CommitId,
        commit: CommitId,
    },
    /// The check in progress is of a stack that no longer exists. End it, and report as usual.
    Abort,
    /// The check failed on the real tip. Find out whether the task is to blame.
    Judge {
        onto: CommitId,
        commit: CommitId,
    },
    Land {
        onto: CommitId,
        commit: CommitId,
    },
    /// The change conflicts with the real tip. The car has left the train.
    SendBack,
}

/// How a step went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Stacked(CommitId),
    Conflicted,
    Passed,
    Failed,
    /// The car has left the train.
    Landed,
    /// The branch is no longer where the train thought, and nothing landed.
    TipMoved(CommitId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum State {
    Unstacked,
    Stacking,
    Conflicted,
    Stacked(CommitId),
    Checking(CommitId),
    Aborting,
    Failed(CommitId),
    Judging(CommitId),
    Passed(CommitId),
    Landing(CommitId),
}

/// What a car gives those behind it to stand on.
enum Load<'a> {
    Commit(&'a CommitId),
    /// They go on without it.
    Nothing,
    Unknown,
}

impl State {
    fn load(&self) -> Load<'_> {
        match self {
            Self::Checking(commit) | Self::Passed(commit) | Self::Landing(commit) => {
                Load::Commit(commit)
            }
            Self::Failed(_) | Self::Judging(_) | Self::Conflicted => Load::Nothing,
            Self::Unstacked | Self::Stacking | Self::Stacked(_) | Self::Aborting => Load::Unknown,
        }
    }
}

#[derive(Clone, Debug)]
struct Car {
    id: AttemptId,
    /// The commit that `state` is true of.
    onto: CommitId,
    state: State,
}

#[derive(Clone, Debug)]
pub struct Train {
    tip: CommitId,
    cars: Vec<Car>,
}

impl Train {
    pub fn new(tip: CommitId) -> Self {
        Self { tip, cars: Vec::new() }
    }

    /// The commit at the end of the branch.
    pub fn tip(&self) -> &CommitId {
        &self.tip
    }

    pub fn is_landing(&self) -> bool {
        self.cars.iter().any(|car| matches!(car.state, State::Landing(_)))
    }

    /// Someone else moved the branch. While a car is landing, its report says so instead.
    pub fn move_tip(&mut self, tip: CommitId) {
        if !self.is_landing() {
            self.tip = tip;
        }
    }

    pub fn board(&mut self, id: AttemptId) {
        self.cars.push(Car { id, onto: self.tip.clone(), state: State::Unstacked });
    }

    pub fn remove(&mut self, id: AttemptId) {
        self.cars.retain(|car| car.id != id);
    }

    /// The cars that will land unless a check fails, in order, each with its commit.
    pub fn hopefuls(&self) -> Vec<(AttemptId, &CommitId)> {
        let mut hopefuls: Vec<(AttemptId, &CommitId)> = Vec::new();
        for car in &self.cars {
            if car.onto != *hopefuls.last().map_or(&self.tip, |&(_, commit)| commit) {
                break;
            }
            match car.state.load() {
                Load::Commit(commit) => hopefuls.push((car.id, commit)),
                Load::Nothing => {}
                Load::Unknown => break,
            }
        }
        hopefuls
    }

    pub fn report(&mut self, id: AttemptId, report: Report) {
        let Some(car) = self.cars.iter_mut().find(|car| car.id == id) else { return };
        car.state = match (std::mem::replace(&mut car.state, State::Unstacked), report) {
            (State::Stacking, Report::Stacked(commit)) => State::Stacked(commit),
            (State::Stacking, Report::Conflicted) => State::Conflicted,
            (State::Checking(commit) | State::Judging(commit), Report::Passed) => {
                State::Passed(commit)
            }
            (State::Checking(commit), Report::Failed) => State::Failed(commit),
            (State::Landing(commit), Report::Landed) => {
                self.tip = commit;
                return self.remove(id);
            }
            (State::Landing(commit), Report::TipMoved(tip)) => {
                self.tip = tip;
                State::Passed(commit)
            }
            // The result of an aborted check says nothing.
            _ => State::Unstacked,
        };
    }

    /// Everything that can be started now.
    pub fn steps(&mut self) -> Vec<(AttemptId, Step)> {
        let mut steps = Vec::new();
        // What the next car belongs on. It is unknown behind a car that has no commit yet.
        let mut ahead = Some(self.tip.clone());
        let mut first = true;
        self.cars.retain_mut(|car| {
            let step = match &ahead {
                Some(onto) if car.onto == *onto && car.state != State::Unstacked => {
                    car.advance(first)
                }
                onto => car.restack(onto.as_ref()),
            };
            let in_place = ahead.as_ref() == Some(&car.onto);
            ahead = match car.state.load() {
                Load::Nothing if in_place => ahead.take(),
                Load::Commit(commit) if in_place => Some(commit.clone()),
                _ => None,
            };
            let stays = step != Some(Step::SendBack);
            first &= !stays;
            steps.extend(step.map(|step| (car.id, step)));
            stays
        });
        steps
    }
}

impl Car {
    /// The next step of a car that stands where it should.
    fn advance(&mut self, first: bool) -> Option<Step> {
        let onto = self.onto.clone();
        let (state, step) = match self.state.clone() {
            State::Stacked(commit) => {
                (State::Checking(commit.clone()), Step::Check { onto, commit })
            }
            State::Failed(commit) if first => {
                (State::Judging(commit.clone()), Step::Judge { onto, commit })
            }
            State::Passed(commit) if first => {
                (State::Landing(commit.clone()), Step::Land { onto, commit })
            }
            State::Conflicted if first => (State::Conflicted, Step::SendBack),
            _ => return None,
        };
        self.state = state;
        Some(step)
    }

    /// The next step of a car that belongs on `onto`, or on a commit that is not yet known.
    fn restack(&mut self, onto: Option<&CommitId>) -> Option<Step> {
        match (&self.state, onto) {
            (State::Checking(_), _) => {
                self.state = State::Aborting;
                Some(Step::Abort)
            }
            (State::Stacking | State::Aborting | State::Judging(_) | State::Landing(_), _)
            | (_, None) => None,
            (_, Some(onto)) => {
                self.onto = onto.clone();
                self.state = State::Stacking;
                Some(Step::Stack { onto: onto.clone() })
            }
        }
    }
}
