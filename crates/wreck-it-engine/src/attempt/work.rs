//! The first stage of an attempt: from a slot and a task to a commit that is worth checking.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use wreck_it_core::{
    Access, AgentError, Assignment, CommitId, Request, Setback, SetbackKind, Work, text,
};
use wreck_it_host::git::Change;
use wreck_it_host::slot::{Snapshot, is_own_file};
use wreck_it_host::{Error, files};

use super::{Attempt, Halt, InputSource, Passed, Stage};
use crate::guard::Inspection;
use crate::install::is_manifest;
use crate::prompt::{Context, Prompt};

/// What an attempt starts from.
pub(crate) struct Brief {
    /// The name of the agent that is to make it.
    pub(crate) agent: String,
    pub(crate) base: CommitId,
    /// An earlier attempt's work, to carry on with.
    pub(crate) resume: Option<CommitId>,
    pub(crate) context: Context,
    pub(crate) inputs: Vec<InputSource>,
    /// The `verify` of each task that is still to run.
    pub(crate) later_checks: Arc<BTreeSet<String>>,
}

impl Attempt {
    pub(crate) async fn work(&mut self, brief: Brief) -> Stage<Passed> {
        let base = &brief.base;
        let (prompt, given) = self.prepare(&brief).await?;
        let mut launch = self.slot.hand_over(&self.files.reference, base)?;
        let variables = [
            ("TASK_ID", self.task.id.to_string()),
            ("ATTEMPT", self.number.to_string()),
            ("ROLE", self.task.role.to_string()),
        ];
        launch.env.extend(
            variables.map(|(name, value)| (format!("WRECK_IT_{name}").into(), Some(value.into()))),
        );

        // Whatever became of the agent, its files are taken first, so that they can be kept.
        let request = Request { prompt: &prompt, launch: &launch, access: Access::Write };
        let outcome =
            self.employ(&brief.agent, &Assignment { task: &self.task, base, request }).await;
        let outcome = outcome.map(|(work, message)| {
            self.claim = text::excerpt(&message, 2_000).into_owned();
            work
        });
        if let Ok(Work::Commit(commit)) = &outcome {
            let theirs =
                self.shop.repo.changes(base, commit)?.into_iter().map(|change| change.path);
            let refused: Vec<_> = theirs.filter(|path| self.is_off_limits(path)).collect();
            self.slot.check_out(base, &self.shop.repo.revert(commit, base, &refused)?).await?;
        }
        let snapshot = self.take_snapshot(base, outcome.is_err()).await;
        if let (Err(Halt::Provider(AgentError::CannotStart(problem))), Ok((left, _))) =
            (&outcome, &snapshot)
            && !self.shop.repo.same_files(&given, &left.draft)?
        {
            let setback =
                Setback::new(SetbackKind::Agent, "the agent ended on a command that cannot start");
            return Err(setback.with_detail(&problem.message).into());
        }
        outcome?;
        let (snapshot, changes) = snapshot?;

        self.collect_plans()?;
        self.pass_guard(&brief, &snapshot, &changes).await?;
        self.collect_outputs()?;
        if !changes.is_empty() {
            self.work = Some(self.commit(base).await?);
        }
        self.changed = changes.into_iter().map(|change| change.path).collect();
        // After the hooks, which need the dependencies. With a change of manifests, what the agent
        // installed is what the commit asks for.
        if !self.changed.iter().any(|path| is_manifest(path)) {
            self.removed = self.slot.discard_touched_dependencies()?;
        }
        match &self.work {
            Some(commit) => Ok(Passed::Candidate(Some(commit.clone()))),
            None => self.unchanged(),
        }
    }

    /// Whether a path is one that no task's commit may change.
    pub(super) fn is_off_limits(&self, path: &Path) -> bool {
        is_own_file(path) || self.shop.source.as_deref() == Some(path)
    }

    /// Makes the slot ready, and gives the prompt and a commit of the files that the agent gets.
    async fn prepare(&mut self, brief: &Brief) -> Stage<(String, CommitId)> {
        let (repo, base) = (Arc::clone(&self.shop.repo), &brief.base);
        let mut replay = None;
        if let Some(resume) = &brief.resume
            && repo.has_commit(resume)?
        {
            replay = Some(repo.replay(&repo.base_of(resume)?, resume, base)?);
        }
        let (files, conflicts) = replay
            .map_or_else(|| (base.clone(), Vec::new()), |replay| (replay.draft, replay.conflicts));
        files::write(&self.files.checks(), "")?;
        // If setup fails here the agent may be able to mend it, and the checks will tell.
        let _ = self.ready_slot(base, &files).await?;

        let prompt = Prompt {
            task: &self.task,
            context: &brief.context,
            check: self.shop.project_check(base)?.as_deref(),
            inputs: &self.supply_inputs(&brief.inputs, base)?,
            resumes: !repo.same_files(base, &files)?,
            conflicts: &conflicts,
        }
        .render();
        files::write(&self.files.prompt(), self.shop.secrets.redact(&prompt))?;
        Ok((prompt, files))
    }

    pub(super) async fn take_snapshot(
        &mut self,
        base: &CommitId,
        cut_short: bool,
    ) -> Stage<(Snapshot, Vec<Change>)> {
        let snapshot = match self.slot.snapshot(base, self.shop.source.as_deref(), cut_short).await
        {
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
        let changes = self.shop.repo.changes(base, &snapshot.draft)?;
        self.work = (!changes.is_empty()).then(|| snapshot.draft.clone());
        if changes.iter().any(|change| is_manifest(&change.path)) {
            self.slot.suspect_installed_for(&snapshot.draft)?;
        }
        Ok((snapshot, changes))
    }

    async fn pass_guard(
        &mut self,
        Brief { base, later_checks, .. }: &Brief,
        snapshot: &Snapshot,
        changes: &[Change],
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
            task: &self.task,
            base,
            draft: &snapshot.draft,
            changes,
            later_checks,
        };
        let Some(objection) = inspection.objection().await? else { return Ok(()) };
        self.resume = Some(self.shop.repo.revert(&snapshot.draft, base, &objection.undo)?);
        Err(objection.setback.into())
    }

    fn unchanged(&self) -> Stage<Passed> {
        let left_output = self.task.outputs.iter().any(|output| is_own_file(output.path.as_ref()));
        if self.task.verify.is_some() || left_output {
            Ok(Passed::Candidate(None))
        } else if self.task.is_recurring() {
            Ok(Passed::NothingToDo)
        } else {
            Err(Setback::new(SetbackKind::NoChange, "the agent changed nothing")
                .with_detail(&self.claim)
                .into())
        }
    }
}
