//! The first stage of an attempt: from a slot and a task to a commit that is worth checking.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use wreck_it_core::{Access, AgentError, CommitId, Proof, Role, Setback, SetbackKind, text};
use wreck_it_host::git::Change;
use wreck_it_host::slot::{Snapshot, is_own_file};
use wreck_it_host::{Error, files};

use super::agent::Call;
use super::{Attempt, Brief, Halt, Passed, Stage};
use crate::guard::Inspection;
use crate::install::is_manifest;
use crate::prompt::{self, Given};

impl Attempt {
    pub(crate) async fn begin(&mut self, brief: Brief) -> Stage<Passed> {
        if let Some(visit) = &brief.visit {
            return self.receive(&brief, visit).await;
        }
        let given = self.prepare(&brief).await?;
        match brief.cast.role {
            Role::Planner => self.plan(&brief, &given).await,
            Role::Replanner => self.replan(&brief, &given).await,
            Role::Evaluator => self.evaluate(&brief, given).await,
            Role::SecurityGate => self.audit(&brief).await,
            _ => self.work(&brief, given).await,
        }
    }

    /// Whether a path is one that no task's commit may change.
    pub(super) fn is_off_limits(&self, path: &Path) -> bool {
        self.shop.reserved.is_off_limits(path)
    }

    pub(super) async fn prepare(&mut self, brief: &Brief) -> Stage<Given> {
        let (repo, base) = (Arc::clone(&self.shop.repo), &brief.base);
        let mut conflicts = Vec::new();
        if let Some(resume) = &brief.resume
            && repo.has_commit(resume)?
        {
            let replay = repo.replay(&repo.base_of(resume)?, resume, base)?;
            (self.in_slot, conflicts) = (replay.draft, replay.conflicts);
        }
        files::write(&self.files.checks(), "")?;
        let files = self.in_slot.clone();
        if matches!(brief.cast.role, Role::Planner | Role::Replanner | Role::SecurityGate) {
            self.slot.check_out(base, &files).await?;
        } else {
            // If setup fails here the agent may be able to mend it, and the checks will tell.
            let _ = self.ready_slot(base, &files).await?;
        }
        Ok(Given {
            check: self.shop.project_check(base)?,
            inputs: super::read_inputs(&self.shop, &brief.inputs, base)?,
            resumes: !repo.same_files(base, &files)?,
            objections: Vec::new(),
            conflicts,
        })
    }

    /// An agent works, and works again on what the critic objects to.
    async fn work(&mut self, brief: &Brief, mut given: Given) -> Stage<Passed> {
        let rounds = self.shop.config.helper_limit(Role::Critic, true);
        for round in 1.. {
            if round > 1 || !brief.was_split {
                self.act(brief, &given).await?;
            }
            // With no change there is nothing to review, unless the critic's word is to complete it.
            let is_in_doubt = round > 1 || brief.was_rejected || brief.was_split;
            let chose_its_role = self.task.role == Role::Ideas && self.task.generated_by.is_some();
            let needs_word = is_in_doubt || chose_its_role || !self.needs_no_change(brief);
            let Some(critic) =
                brief.cast.critic.as_ref().filter(|_| self.work.is_some() || needs_word)
            else {
                return self.wrap_up(brief, None).await;
            };
            let verdict = self.criticise(critic, brief, &given).await?;
            given.objections = verdict.issues;
            if verdict.approved {
                return self.wrap_up(brief, Some(Role::Critic)).await;
            } else if round >= rounds {
                break;
            }
            (given.resumes, given.conflicts) = Default::default();
        }
        let what = if self.work.is_some() {
            "the critic rejected the change"
        } else {
            "the agent changed nothing, and the critic found the task undone"
        };
        Err(super::review::rejection(what, &given.objections).into())
    }

    pub(super) async fn act(&mut self, brief: &Brief, given: &Given) -> Stage<()> {
        let (base, before) = (&brief.base, self.in_slot.clone());
        let prompt = prompt::worker(&self.shop.prompts, &self.task, &brief.context, given);
        let call = Call {
            agent: &brief.cast.agent,
            role: brief.cast.role,
            access: Access::Write,
            brief,
            given,
        };
        // Whatever became of the agent, its files are taken first, so that they can be kept.
        let outcome = self.employ(&call, &prompt).await;
        let snapshot = self.take_snapshot(base, outcome.is_err()).await;
        if let (Err(Halt::Provider(_, AgentError::CannotStart(problem))), Ok(_)) =
            (&outcome, &snapshot)
            && !self.shop.repo.same_files(&before, &self.in_slot)?
        {
            let setback =
                Setback::new(SetbackKind::Agent, "the agent ended on a command that cannot start");
            return Err(setback.with_detail(&problem.message).into());
        }
        let lent = self.untouched_inputs(given, base)?;
        let (snapshot, message) = match (outcome, snapshot) {
            (Ok(message), Ok((snapshot, _))) => (snapshot, message),
            (Err(halt), _) | (_, Err(halt)) => {
                self.leave_out(base, &lent).await?;
                return Err(halt);
            }
        };
        let collected =
            self.hear(&message, &prompt).and_then(|()| self.collect_plans(brief, &message));
        let outputs = self.collect_outputs();
        self.leave_out(base, &lent).await?;
        collected?;
        self.pass_guard(brief, &snapshot).await?;
        if self.task.is_spec() && !crate::reply::promises(&message, &prompt) {
            let advice = "The last message did not end with the promise that the spec is done.";
            let setback =
                Setback::new(SetbackKind::Agent, "the agent did not say that the spec is done");
            return Err(setback.with_detail(advice).into());
        }
        outputs
    }

    /// Takes in the last words of the agent whose task it is.
    pub(super) fn hear(&mut self, message: &str, prompt: &str) -> Stage<()> {
        self.claim = text::excerpt(message, 2_000).into_owned();
        if let Some(question) = crate::reply::question(message, prompt) {
            let reason = format!("the agent asks: {}", text::headline(&question, 200));
            return Err(Setback::new(SetbackKind::Question, reason).with_detail(question).into());
        }
        if !message.is_empty() {
            files::write(&self.files.message(), message)?;
        }
        Ok(())
    }

    pub(super) async fn take_snapshot(
        &mut self,
        base: &CommitId,
        cut_short: bool,
    ) -> Stage<(Snapshot, Vec<Change>)> {
        let snapshot = match self.slot.snapshot(base, &self.shop.reserved, cut_short).await {
            Err(Error::Git { output, .. }) => {
                return Err(Setback::new(
                    SetbackKind::Guard,
                    "git cannot take the files that the agent left",
                )
                .with_detail(output)
                .into());
            }
            other => other?,
        };
        let changes = self.adopt(base, snapshot.draft.clone())?;
        if changes.iter().any(|change| is_manifest(&change.path)) {
            self.slot.suspect_installed_for(&snapshot.draft)?;
        }
        Ok((snapshot, changes))
    }

    /// Makes a draft that is in the slot the attempt's work.
    pub(super) fn adopt(&mut self, base: &CommitId, draft: CommitId) -> Stage<Vec<Change>> {
        let changes = self.shop.repo.changes(base, &draft)?;
        self.work = (!changes.is_empty()).then(|| draft.clone());
        (self.in_slot, self.changes) = (draft, changes.clone());
        Ok(changes)
    }

    /// Undoes the work's changes to these paths.
    pub(super) async fn leave_out(&mut self, base: &CommitId, paths: &[PathBuf]) -> Stage<()> {
        if self.changes.iter().any(|change| paths.contains(&change.path)) {
            self.adopt(base, self.shop.repo.revert(&self.in_slot, base, paths)?)?;
            self.restore_slot(base).await?;
        }
        Ok(())
    }

    /// Puts the slot back to the work as it was last taken, with nothing else in it.
    pub(super) async fn restore_slot(&mut self, base: &CommitId) -> Stage<()> {
        let removed = self.slot.check_out(base, &self.in_slot).await?;
        self.removed.extend(removed.into_iter().filter(|path| !is_own_file(path)));
        // The work is in no ref yet, so a crash must still find it here.
        Ok(self.slot.hand_over(&self.files.reference, base).map(drop)?)
    }

    pub(super) async fn pass_guard(
        &mut self,
        Brief { base, later_checks, .. }: &Brief,
        snapshot: &Snapshot,
    ) -> Stage<()> {
        if !snapshot.changed_submodules.is_empty() {
            let names =
                text::list(snapshot.changed_submodules.iter().map(|path| path.display()), 5);
            let setback = Setback::new(
                SetbackKind::Guard,
                format!("sent back, because it changes the submodule {names}"),
            );
            return Err(setback
                .with_detail(
                    "Changes in a submodule cannot be committed here, and have been undone.",
                )
                .into());
        }
        let inspection = Inspection {
            shop: &self.shop,
            slot: &self.slot,
            task: &self.task,
            base,
            draft: &self.in_slot,
            changes: &self.changes,
            later_checks,
        };
        let Some(objection) = inspection.objection().await? else { return Ok(()) };
        self.resume = Some(self.shop.repo.revert(&self.in_slot, base, &objection.undo)?);
        Err(objection.setback.into())
    }

    /// Commits the work, or decides what it means that there is none.
    pub(super) async fn wrap_up(
        &mut self,
        brief: &Brief,
        approved_by: Option<Role>,
    ) -> Stage<Passed> {
        if self.work.is_some() {
            self.work = Some(self.commit(&brief.base).await?);
        }
        // After the hooks, which need the dependencies. With a change of manifests, what the agent
        // installed is what the commit asks for.
        if !self.changes.iter().any(|change| is_manifest(&change.path)) {
            let discarded = self.slot.discard_touched_dependencies()?;
            self.removed.extend(discarded);
        }
        let has_check = self.task.users_verify().is_some() || self.left_uncommitted_output();
        match approved_by {
            _ if self.work.is_some() => Ok(Passed::Candidate(self.work.clone())),
            Some(Role::Evaluator) if self.task.verify.is_none() => {
                Ok(Passed::Done(Proof::Approved))
            }
            None if !self.needs_no_change(brief) && !brief.was_split => {
                Err(Setback::new(SetbackKind::NoChange, "the agent changed nothing")
                    .with_detail(&self.claim)
                    .into())
            }
            None if !has_check && !brief.was_split => Ok(Passed::Done(Proof::NothingToDo)),
            Some(Role::Critic) if !has_check && self.task.role == Role::Ideas => {
                Ok(Passed::Done(Proof::NothingToDo))
            }
            _ => Ok(Passed::Candidate(None)),
        }
    }

    fn needs_no_change(&self, brief: &Brief) -> bool {
        // A model could give its task any output, or any `verify`.
        let left_output = self.left_uncommitted_output() && self.task.generated_by.is_none();
        brief.may_change_nothing || self.task.users_verify().is_some() || left_output
    }

    fn left_uncommitted_output(&self) -> bool {
        self.task.outputs.iter().any(|output| is_own_file(output.path.as_ref()))
    }
}
