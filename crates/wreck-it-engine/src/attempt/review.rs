//! The critic, who judges a change before it is checked, and the evaluator, who judges what landed.

use wreck_it_core::{Access, Event, Role, Setback, SetbackKind, Verdict, text};

use super::agent::Call;
use super::{Attempt, Brief, Passed, Stage};
use crate::prompt::{self, Given};
use crate::reply;

impl Attempt {
    pub(super) async fn criticise(
        &mut self,
        critic: &str,
        brief: &Brief,
        given: &Given,
    ) -> Stage<Verdict> {
        // It is to see what would be committed, and nothing else.
        self.restore_slot(&brief.base).await?;
        let patch = self.patch_of(self.work.iter()).await?;
        let prompt = prompt::critic(
            &self.shop.prompts,
            &self.task,
            &brief.context,
            given,
            &patch,
            &self.claim,
        );
        self.judge_by(
            &Call { agent: critic, role: Role::Critic, access: Access::ReadOnly, brief, given },
            &prompt,
        )
        .await
    }

    /// An evaluator may run the project's tests, so it may write. Only its outputs are kept.
    pub(super) async fn evaluate(&mut self, brief: &Brief, given: Given) -> Stage<Passed> {
        let patch =
            self.patch_of(brief.landed.iter().filter_map(|task| task.commit.as_ref())).await?;
        let prompt = prompt::evaluator(
            &self.shop.prompts,
            &self.task,
            &brief.context,
            &given,
            &brief.landed,
            &patch,
        );
        let call = Call {
            agent: &brief.cast.agent,
            role: Role::Evaluator,
            access: Access::Write,
            brief,
            given: &given,
        };
        let verdict = self.judge_by(&call, &prompt).await?;
        self.collect_plans(brief, "")?;
        if !verdict.approved {
            // Its report is of use to whoever mends the work, but it need not have written one.
            let _ = self.collect_outputs();
            self.issues = verdict.issues;
            return Err(rejection("the evaluator rejected the work", &self.issues).into());
        }
        self.collect_outputs()?;
        let (mut snapshot, changes) = self.take_snapshot(&brief.base, false).await?;
        let outputs: Vec<_> = self
            .task
            .outputs
            .iter()
            .map(|output| self.shop.in_repository(output.path.as_ref()))
            .collect();
        let others: Vec<_> = changes
            .into_iter()
            .map(|change| change.path)
            .filter(|path| !outputs.contains(path))
            .collect();
        self.leave_out(&brief.base, &others).await?;
        snapshot.changed_submodules.clear();
        self.pass_guard(brief, &snapshot).await?;
        self.wrap_up(brief, Some(Role::Evaluator)).await
    }

    async fn judge_by(&mut self, call: &Call<'_>, prompt: &str) -> Stage<Verdict> {
        let verdict = self.ask(call, prompt, reply::verdict).await?;
        let (task, attempt) = (self.task.id.clone(), self.id);
        self.emit(Event::Reviewed { task, attempt, role: call.role, verdict: verdict.clone() });
        Ok(verdict)
    }

    pub(super) async fn patch_of(
        &self,
        commits: impl Iterator<Item = &wreck_it_core::CommitId>,
    ) -> Stage<String> {
        let mut patch = String::new();
        for commit in commits {
            if self.shop.repo.has_commit(commit)? {
                patch += &self.shop.secrets.redact(&self.shop.repo.patch(commit).await?);
                patch.push('\n');
            }
        }
        Ok(patch)
    }
}

pub(super) fn rejection(what: &str, issues: &[String]) -> Setback {
    let first = issues.first().map(|issue| text::headline(issue, 120)).unwrap_or_default();
    let detail: Vec<_> = issues.iter().map(|issue| format!("- {issue}")).collect();
    Setback::new(SetbackKind::Rejected, format!("{what}: {first}")).with_detail(detail.join("\n"))
}
