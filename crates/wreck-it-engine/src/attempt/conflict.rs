//! Merges a pull request's base into it, with an agent for whatever git cannot settle.

use std::path::PathBuf;

use wreck_it_core::{CommitId, Setback, SetbackKind, text};
use wreck_it_host::git::has_conflict_markers;

use super::{Attempt, Brief, Stage};

impl Attempt {
    /// The brief's base is what git made of the merge, markers and all, so that only the agent's own
    /// changes are guarded. Gives a merge commit that has passed the checks.
    pub(crate) async fn resolve(
        &mut self,
        brief: &Brief,
        conflicts: &[PathBuf],
        [head, base]: [&CommitId; 2],
        message: &str,
    ) -> Stage<CommitId> {
        self.is_foreign = true;
        let given = self.prepare(brief).await?;
        if !conflicts.is_empty() {
            self.act(brief, &given).await?;
        }
        let repo = std::sync::Arc::clone(&self.shop.repo);
        let mut unresolved = Vec::new();
        for path in conflicts {
            let is_marked =
                has_conflict_markers(&repo.read(&self.in_slot, path)?.unwrap_or_default());
            unresolved.extend(is_marked.then(|| path.display()));
        }
        if !unresolved.is_empty() {
            let reason = format!("a conflict is left in {}", text::list(unresolved, 5));
            return Err(Setback::new(SetbackKind::Guard, reason).into());
        }
        let commit = self.shop.committer.merge(&repo, &self.in_slot, [head, base], message).await?;
        self.work = Some(commit.clone());
        match self.prove(base, &commit).await? {
            proof if proof.is_weak() => {
                let reason =
                    "there is no check to prove the result; name one with --verify-command";
                Err(Setback::new(SetbackKind::Check, reason).into())
            }
            _ => Ok(commit),
        }
    }
}
