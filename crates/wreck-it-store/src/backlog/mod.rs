//! A source and its journal, kept in step.
//!
//! The journal is the truth about what wreck-it did, and the source about what the user wants. The
//! source's statuses are a view of the journal until a person changes one.

mod follower;
mod remarks;

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use wreck_it_core::{
    Command, Entry, Event, History, Listing, Place, Plan, Problem, Sighting, Status, StatusChange,
    Task, TaskId, TaskRecord,
};
use wreck_it_host::Result;
use wreck_it_host::files::{Lock, Stamp};

pub use self::follower::Follower;
use crate::journal::{self, Journal};
use crate::{Inbox, Source, StateDir};

/// Hears each event once it is recorded, with the tasks and their history as they then are.
pub type Listener = Box<dyn FnMut(&Entry, &Plan, &History) + Send + Sync>;

pub struct Backlog {
    source: Source,
    /// Of the source as it was last read.
    stamp: Vec<Stamp>,
    plan: Arc<Plan>,
    places: Vec<Place>,
    /// What the source says besides its tasks.
    background: String,
    notes: Vec<String>,
    has_overruled: bool,
    history: History,
    journal: Option<(Journal, Lock)>,
    listeners: Vec<Listener>,
}

impl Backlog {
    /// Reads a backlog, and records nothing. With no state, there is only the source to go by.
    pub fn peek(source: &Source, state: Option<&StateDir>) -> Result<Self> {
        // The source goes first. A run may be writing both, and a status in it that is newer than
        // the journal would look like a person's edit.
        let (stamp, listing) = (source.stamp(), source.format.read(&source.path)?);
        let replayed = state.map(|state| journal::replay(&state.journal())).transpose()?;
        let mut backlog = Self::new(source, replayed.unwrap_or_default().0, None);
        backlog.take_in(stamp, listing)?;
        Ok(backlog)
    }

    /// Opens a backlog for writing, given the lock on [`StateDir::writer_lock`].
    pub fn open(source: &Source, state: &StateDir, lock: Lock) -> Result<Self> {
        let (history, length) = journal::replay(&state.journal())?;
        let mut journal = Journal::open(&state.journal(), length)?;
        if state.is_shared() {
            journal.hold_incidentals();
        }
        let mut backlog = Self::new(source, history, Some((journal, lock)));
        backlog.take_in(source.stamp(), source.format.read(&source.path)?)?;
        Ok(backlog)
    }

    fn new(source: &Source, history: History, journal: Option<(Journal, Lock)>) -> Self {
        let (stamp, plan, places, background, notes, listeners) = Default::default();
        Self {
            source: source.clone(),
            stamp,
            plan,
            places,
            background,
            notes,
            has_overruled: false,
            history,
            journal,
            listeners,
        }
    }

    pub fn listen(&mut self, listener: Listener) {
        self.listeners.push(listener);
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    /// What the source says besides its tasks.
    pub fn background(&self) -> &str {
        &self.background
    }

    /// What a person should know of how the source was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether the source, as it was read, has changed a task that the journal knew.
    pub fn has_overruled_journal(&self) -> bool {
        self.has_overruled
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// The record of the task at a position in the plan.
    pub fn record_of(&self, task: usize) -> &TaskRecord {
        self.history.task(&self.plan.tasks()[task].id).expect("a task is recorded when it is read")
    }

    /// The file and line of the task at a position in the plan.
    pub fn place_of(&self, task: usize) -> String {
        self.places.get(task).map_or(self.source.name.clone(), Place::to_string)
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let entry = Entry { at: Timestamp::now(), event };
        if let Some((journal, _)) = &mut self.journal {
            journal.append(&entry)?;
        }
        self.history.apply(&entry);
        self.listeners.iter_mut().for_each(|listener| listener(&entry, &self.plan, &self.history));
        Ok(())
    }

    /// Grows with each event that is written.
    pub fn journal_length(&self) -> u64 {
        self.journal.as_ref().map_or(0, |(journal, _)| journal.length())
    }

    /// Whether another machine's journal has taken the place of this one.
    pub fn was_overtaken(&self) -> bool {
        self.journal.as_ref().is_some_and(|(journal, _)| !journal.is_in_place())
    }

    pub fn source_was_touched(&self) -> bool {
        self.source.stamp() != self.stamp
    }

    /// Reads the source again, and says whether a person changed anything in it. After an error the
    /// last good plan stands.
    pub fn refresh(&mut self) -> Result<bool> {
        self.stamp = self.source.stamp();
        let listing = self.source.format.read(&self.source.path)?;
        self.take_in(self.stamp.clone(), listing)
    }

    fn take_in(&mut self, stamp: Vec<Stamp>, listing: Listing) -> Result<bool> {
        self.take_in_with(self.history.edits_in(&listing.tasks), stamp, listing)
    }

    fn take_in_with(
        &mut self,
        edits: Vec<Sighting>,
        stamp: Vec<Stamp>,
        Listing { mut tasks, places, background, notes }: Listing,
    ) -> Result<bool> {
        let is_listed = |added: &&Task| tasks.iter().any(|task| task.id == added.id);
        let (written, added): (Vec<_>, Vec<_>) =
            self.history.unwritten().iter().partition(is_listed);
        let written = written.into_iter().map(|task| task.id.clone()).collect();
        tasks.extend(added.into_iter().cloned());
        let same_but_for_status = |(old, new): (&Task, &Task)| {
            if (old.status, old.origin.tries) == (new.status, new.origin.tries) {
                return old == new;
            }
            let mut old = old.clone();
            (old.status, old.origin.tries) = (new.status, new.origin.tries);
            old == *new
        };
        let reshaped = tasks.len() != self.plan.tasks().len()
            || !self.plan.tasks().iter().zip(&tasks).all(same_but_for_status);
        let plan = reshaped.then(|| self.plan_with_added(tasks, &places)).transpose()?;
        let still_done = plan.as_ref().map(|plan| self.done_despite_remarks(plan, &edits));
        let edited = !edits.is_empty();
        self.has_overruled |= edits.iter().any(|seen| self.history.task(&seen.task).is_some());
        if edited {
            self.record(Event::SourceRead { tasks: edits })?;
        }
        self.note_written(written)?;
        self.plan = plan.map_or_else(|| Arc::clone(&self.plan), Arc::new);
        (self.stamp, self.places, self.background, self.notes) = (stamp, places, background, notes);
        still_done.into_iter().flatten().try_for_each(|event| self.record(event))?;
        Ok(edited || reshaped)
    }

    /// The tasks past the last of `places` are not in the source, where a person could mend them. So
    /// any that an edit has left with no place in the plan are left out.
    fn plan_with_added(&self, mut tasks: Vec<Task>, places: &[Place]) -> Result<Plan, Problem> {
        while tasks.len() > places.len() {
            match Plan::new(tasks.clone(), |id| self.was_completed(id)) {
                Ok(plan) => return Ok(plan),
                Err(error) if error.task >= places.len() => drop(tasks.remove(error.task)),
                Err(_) => tasks.truncate(places.len()),
            }
        }
        self.plan_of(tasks, places)
    }

    fn was_completed(&self, id: &TaskId) -> bool {
        self.history.task(id).is_some_and(|record| record.has_completed)
    }

    fn note_written(&mut self, tasks: Vec<TaskId>) -> Result<()> {
        if tasks.is_empty() { Ok(()) } else { self.record(Event::TasksWritten { tasks }) }
    }

    /// Adds an agent's tasks. They reach the source when the statuses do.
    pub fn add(
        &mut self,
        origin: Option<TaskId>,
        goal: Option<String>,
        tasks: Vec<Task>,
    ) -> Result<()> {
        if !tasks.is_empty() {
            let plan = self.plan_of([self.plan.tasks(), &tasks].concat(), &self.places)?;
            self.record(Event::TasksAdded { origin, goal, tasks })?;
            self.plan = Arc::new(plan);
        }
        Ok(())
    }

    fn plan_of(&self, tasks: Vec<Task>, places: &[Place]) -> Result<Plan, Problem> {
        Plan::new(tasks, |id| self.was_completed(id)).map_err(|error| {
            match places.get(error.task) {
                Some(place) => error.problem.at(place),
                None => error.problem,
            }
        })
    }

    /// Whether [`Self::apply`] would accept a command.
    pub fn vet(&self, command: &Command) -> Result<(), Problem> {
        match command {
            Command::Stop | Command::Pause | Command::Resume => Ok(()),
            Command::Note { task, .. } => self.plan.find(task).map(drop),
            Command::Retry { tasks } | Command::SetStatus { tasks, .. } => {
                tasks.iter().try_for_each(|id| self.plan.find(id).map(drop))
            }
            Command::Answer { task, .. }
                if self.record_of(self.plan.find(task)?).question.is_none() =>
            {
                Err(Problem::new(
                    format!("task \"{task}\" is not waiting for an answer"),
                    "`wreck-it status` shows those that are.",
                ))
            }
            Command::Answer { text, .. } if text.trim().is_empty() => {
                Err(Problem::new("the answer is empty", "Say what the agent is to do."))
            }
            Command::Answer { .. } => Ok(()),
            Command::AddTask { task } if task.description.trim().is_empty() => {
                Err(Problem::new("the description is empty", "Say what is to be done."))
            }
            Command::AddTask { task } if let Some(feature) = task.unsupported() => {
                Err(Problem::new(format!("a task cannot have {feature}"), "Leave that out."))
            }
            Command::AddTask { task } if self.plan.position(&task.id).is_some() => {
                Err(Problem::new(
                    format!("there is already a task \"{}\"", task.id),
                    "Choose another id.",
                ))
            }
            Command::AddTask { task } => {
                let tasks = self.plan.tasks().iter().chain([&**task]).cloned().collect();
                self.plan_of(tasks, &self.places).map(drop)
            }
        }
    }

    /// Carries out a person's command. Its effect on the source is left to [`Self::write_statuses`],
    /// except that a new task is added at once.
    pub fn apply(&mut self, command: &Command) -> Result<()> {
        self.vet(command)?;
        match command {
            Command::Stop | Command::Pause | Command::Resume => Ok(()),
            Command::Note { task, text } => {
                self.record(Event::NoteLeft { task: task.clone(), text: text.clone() })
            }
            Command::Retry { tasks } => self.set_status(tasks, Status::Pending),
            Command::SetStatus { tasks, status } => self.set_status(tasks, *status),
            Command::Answer { task, text } => {
                self.record(Event::QuestionAnswered { task: task.clone(), answer: text.clone() })
            }
            Command::AddTask { task } => {
                // The id may have belonged to a task that was since removed.
                if self.history.task(&task.id).is_some() {
                    self.set_status(std::slice::from_ref(&task.id), task.status)?;
                }
                self.source.format.append(&self.source.path, std::slice::from_ref(task))?;
                self.refresh().map(drop)
            }
        }
    }

    fn set_status(&mut self, tasks: &[TaskId], status: Status) -> Result<()> {
        tasks
            .iter()
            .try_for_each(|task| self.record(Event::StatusSet { task: task.clone(), status }))
    }

    /// Applies and answers the commands in the inbox, and gives those that were carried out.
    pub fn serve(&mut self, inbox: &Inbox, write_statuses: bool) -> Result<Vec<Command>> {
        let mut served = Vec::new();
        for (letter, command) in inbox.waiting()? {
            let shows_at_once = write_statuses && !command.steers_the_run();
            let reply = self.apply(&command).and_then(|()| {
                served.push(command);
                if shows_at_once { self.write_statuses() } else { Ok(()) }
            });
            inbox.answer(&letter, &reply.map_err(Problem::from))?;
        }
        Ok(served)
    }

    /// The statuses that the source could show, and does not yet.
    pub fn unwritten(&self) -> Vec<StatusChange> {
        let change = |(position, task): (usize, &Task)| {
            let record = self.record_of(position);
            let tries = task.origin.tries.map(|_| record.tries);
            let is_same = record.status == record.in_source;
            let to = if is_same { record.status } else { task.origin.marks.show(record.status) };
            let is_behind =
                to != record.in_source || tries.is_some_and(|n| n != record.tries_in_source);
            is_behind.then(|| StatusChange {
                task: task.id.clone(),
                fingerprint: record.fingerprint.clone(),
                from: record.in_source,
                to,
                tries,
            })
        };
        self.plan.tasks().iter().enumerate().filter_map(change).collect()
    }

    /// The added tasks that the source does not have yet.
    fn unwritten_tasks(&self) -> Vec<Task> {
        self.history
            .unwritten()
            .iter()
            .filter(|task| self.plan.position(&task.id).is_some())
            .cloned()
            .collect()
    }

    /// Whether there is anything for [`Self::write_statuses`] to write.
    pub fn is_ahead_of_source(&self) -> bool {
        !self.unwritten().is_empty() || !self.unwritten_tasks().is_empty()
    }

    /// Writes the statuses, and any tasks that agents have added.
    pub fn write_statuses(&mut self) -> Result<()> {
        let added = self.unwritten_tasks();
        if !added.is_empty() {
            self.source.format.append(&self.source.path, &added)?;
            // Only the source can say how it shows their statuses.
            self.refresh()?;
        }
        let written = self.write_statuses_to(&self.source.path)?;
        let tries = written.iter().filter_map(|it| Some((it.task.clone(), it.tries?))).collect();
        let statuses: Vec<_> = written.into_iter().map(|change| (change.task, change.to)).collect();
        if statuses.is_empty() {
            return Ok(());
        }
        self.record(Event::SourceWritten { statuses, tries })
    }

    /// Writes the same into a copy of the source.
    pub fn write_statuses_to(&self, path: &Path) -> Result<Vec<StatusChange>> {
        let (added, changes) = (self.unwritten_tasks(), self.unwritten());
        if !added.is_empty() {
            self.source.format.append(path, &added)?;
        }
        if changes.is_empty() {
            Ok(changes)
        } else {
            Ok(self.source.format.write_statuses(path, &changes)?)
        }
    }
}
