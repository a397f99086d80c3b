//! Commits what is staged in a slot, with the hooks of the user's checkout.
//!
//! These are `git commit`'s own steps. That command would also look at every file again, and could
//! not tell a hook's refusal, which is the task's fault, from a failure to sign, which is not.

use std::process::ExitStatus;

use wreck_it_core::CommitId;

use super::Slot;
use crate::git::{Committer, Git};
use crate::{Result, files};

/// In the order in which git runs them.
const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

const MESSAGE_FILE: &str = ".git/COMMIT_EDITMSG";

impl Slot {
    /// Whether [`Self::commit`] runs anything of the user's.
    pub fn has_hooks(&self) -> bool {
        HOOKS.iter().any(|hook| self.has_hook(hook))
    }

    /// Gives the commit, which is in the user's repository, or the status of a hook that refused.
    /// What hooks print goes to `sink`. A run that is cut short leaves them to `process::end_all`.
    pub async fn commit(
        &mut self,
        committer: &Committer,
        base: &CommitId,
        message: &str,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<Result<CommitId, ExitStatus>> {
        let [before @ .., after] = HOOKS;
        let mut message = message.as_bytes().to_vec();
        if self.has_hooks() {
            self.share_index()?;
            files::write(&self.dir.join(MESSAGE_FILE), &message)?;
            for (hook, args) in
                before.into_iter().zip([&[][..], &[MESSAGE_FILE, "message"], &[MESSAGE_FILE]])
            {
                let status = self.run_hook(committer, hook, args, &mut sink).await?;
                if !status.success() {
                    return Ok(Err(status));
                }
            }
            message = files::read_if_present(&self.dir.join(MESSAGE_FILE))?.unwrap_or(message);
            self.adopt_index()?;
        }
        let draft = match self.staged.clone() {
            Some(draft) => draft,
            None => self.draft_of_index(base, None)?,
        };
        let commit = committer.write(&self.shared.repo, &draft, base, &message, None).await?;
        if self.has_hook(after) {
            self.reset_git_dir(&commit)?;
            self.share_index()?;
            // As in git, the commit stands whatever this hook says.
            self.run_hook(committer, after, &[], &mut sink).await?;
        }
        Ok(Ok(commit))
    }

    fn has_hook(&self, hook: &str) -> bool {
        self.shared.settings.has_hook(&self.shared.repo, hook)
    }

    async fn run_hook(
        &self,
        committer: &Committer,
        hook: &'static str,
        args: &[&str],
        sink: &mut impl FnMut(&[u8]),
    ) -> Result<ExitStatus> {
        if !self.has_hook(hook) {
            return Ok(ExitStatus::default());
        }
        let git =
            Git::with_hooks(&self.dir, &self.shared.repo.hooks_dir, "hook run --ignore-missing")
                .args([hook, "--"])
                .args(args);
        let program = git.into_program().under(&self.launch()).dir(&self.dir).envs(&committer.env);
        program
            .env("GIT_INDEX_FILE", ".git/index")
            .env("GIT_EDITOR", ":")
            .stream(|_, bytes| sink(bytes))
            .await
    }

    /// Takes over the slot's own index, in which hooks may have staged things.
    fn adopt_index(&mut self) -> Result<()> {
        self.staged = None;
        self.watch.lose_track();
        files::link(&self.dir.join(".git/index"), &self.index())
    }
}
