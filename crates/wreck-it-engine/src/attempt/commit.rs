//! Commits an attempt's work, and sees to it that the user's hooks leave it a task's commit.

use std::process::ExitStatus;
use std::sync::Arc;

use wreck_it_core::{CommitId, Setback, SetbackKind, text};
use wreck_it_host::git::Change;

use super::{Attempt, Ran, Stage};
use crate::prompt;

impl Attempt {
    pub(super) async fn commit(&mut self, base: &CommitId) -> Stage<CommitId> {
        let mut outcome = self.try_commit(base).await?;
        if outcome.is_err() {
            // Formatters rewrite files and then refuse, expecting the commit to be tried once more.
            let before = self.work.clone().unwrap_or_else(|| base.clone());
            let (after, changes) = self.take_snapshot(base, false).await?;
            if !changes.is_empty() && !self.shop.repo.same_files(&before, &after.draft)? {
                outcome = self.try_commit(base).await?;
            }
        }
        let commit = outcome.map_err(refusal)?;
        let changes = self.shop.repo.changes(base, &commit)?;
        let off_limits = |Change { path, existed, .. }: &&Change| {
            !existed && self.slot.is_copy(path) || self.is_off_limits(path)
        };
        let fault = match changes.iter().find(off_limits) {
            Some(change) => format!("a hook added {} to the commit", change.path.display()),
            None if changes.is_empty() => "a hook undid the whole change".to_owned(),
            None => return Ok(commit),
        };
        Err(Setback::new(SetbackKind::Hook, fault).into())
    }

    async fn try_commit(&mut self, base: &CommitId) -> Stage<Result<CommitId, Ran>> {
        let shop = Arc::clone(&self.shop);
        let message = prompt::commit_message(&self.task, &shop.secrets);
        let supervisor = self.supervisor(shop.config.check_time_limit());
        let mut log = self
            .slot
            .has_hooks()
            .then(|| self.begin_log(&shop.secrets, "git commit"))
            .transpose()?;
        let has_hooks = log.is_some();
        let committing = self.slot.commit(&shop.committer, base, &message, |bytes| {
            log.iter_mut().for_each(|log| log.record(bytes))
        });
        let outcome = supervisor.oversee(committing).await;
        let output = log.map(wreck_it_host::Capture::finish).transpose()?.unwrap_or_default();
        let (commit, status) = match outcome?.transpose()? {
            Some(Ok(commit)) if !has_hooks => return Ok(Ok(commit)),
            Some(Ok(commit)) => (Some(commit), Some(ExitStatus::default())),
            Some(Err(status)) => (None, Some(status)),
            None => (None, None),
        };
        Ok(commit.ok_or(self.end_log(output, status)?))
    }
}

fn refusal(ran: Ran) -> Setback {
    let reason = match text::headline(ran.output.lines().last().unwrap_or_default(), 120) {
        said if said.is_empty() || ran.status.is_none() => format!("the commit {}", ran.ending()),
        said => format!("the commit was refused: {said}"),
    };
    Setback::new(SetbackKind::Hook, reason).with_detail(ran.output)
}
