//! Judges work that was done elsewhere, by the same guard and checks as any other.

use std::path::{Path, PathBuf};

use wreck_it_core::{
    Assignment, CommitId, Completion, Delivery, Errand, Event, Merge, Proof, Role, Setback,
    SetbackKind, Wait, text,
};
use wreck_it_host::slot::Snapshot;
use wreck_it_host::{Patterns, files};

use super::review::rejection;
use super::{Attempt, Brief, Halt, Passed, Stage, Visit, interruption};
use crate::prompt::{Given, VERDICT_FILE};
use crate::{follow_ups, reply};

impl Attempt {
    /// The brief's base is the tip of the branch on the remote.
    pub(super) async fn receive(&mut self, brief: &Brief, visit: &Visit) -> Stage<Passed> {
        files::write(&self.files.checks(), "")?;
        let Visit { assignment, delivery } = visit;
        let head = match delivery {
            Delivery::Failed(setback) => return Err(setback.clone().into()),
            Delivery::Proposed { head, .. }
            | Delivery::Branch { head }
            | Delivery::Merged { head, .. } => head,
        };
        self.shop.repo.deepen(&assignment.remote, &assignment.branch).await?;
        if let Delivery::Merged { commit, .. } = delivery {
            return self.accept(brief, head, commit).await;
        }
        let merged = self.merged_with(head, &brief.base).await?;
        let own = self.take_in(brief, &merged).await?;
        if self.task.role == Role::Evaluator {
            return self.hear_verdict(brief).await;
        }
        self.collect_outputs()?;
        self.leave_out(&brief.base, &own).await?;
        let snapshot = Snapshot { draft: self.in_slot.clone(), changed_submodules: Vec::new() };
        self.pass_guard(brief, &snapshot).await?;
        let approved_by = self.review(brief).await?;
        match *delivery {
            Delivery::Proposed { passed_ci, .. } if self.has_work() => {
                self.refuse_strays(&own)?;
                let proof = match self.proof_for_merging(&brief.base, &merged, passed_ci).await {
                    Err(Halt::Setback(why)) if why.kind == SetbackKind::FailingBase => {
                        return Err(self.leave_to_a_person(assignment, why));
                    }
                    proof => proof?,
                };
                self.merge(assignment, [&brief.base, head, &merged], proof).await
            }
            _ => self.wrap_up(brief, approved_by).await,
        }
    }

    /// The files that merging would give, as a draft on `base`.
    async fn merged_with(&mut self, head: &CommitId, base: &CommitId) -> Stage<CommitId> {
        let repo = &self.shop.repo;
        let unrelated =
            || Setback::new(SetbackKind::Guard, "the work shares no history with the branch");
        let replay =
            repo.replay(&repo.merge_base(head, base).await?.ok_or_else(unrelated)?, head, base)?;
        if replay.conflicts.is_empty() {
            return Ok(replay.draft);
        }
        let files = text::list(replay.conflicts.iter().map(|path| path.display()), 10);
        Err(Setback::new(
            SetbackKind::Conflict,
            format!("it conflicts with the branch, in {files}"),
        )
        .into())
    }

    /// Puts the work in the slot and collects its plan files. Gives the paths in it that no task may change.
    async fn take_in(&mut self, brief: &Brief, draft: &CommitId) -> Stage<Vec<PathBuf>> {
        self.slot.check_out(&brief.base, draft).await?;
        let changes = self.adopt(&brief.base, draft.clone())?;
        self.collect_plans(brief, "")?;
        Ok(changes
            .into_iter()
            .map(|change| change.path)
            .filter(|path| self.is_off_limits(path))
            .collect())
    }

    /// A pull request is merged whole, so what would be dropped from a local change sends it back.
    fn refuse_strays(&self, own: &[PathBuf]) -> Stage<()> {
        let shop = &self.shop;
        let is_expected = |path: &&PathBuf| {
            path.parent() == Some(&shop.in_repository(follow_ups::FOLDER.as_ref()))
                || self
                    .task
                    .outputs
                    .iter()
                    .any(|output| shop.in_repository(output.path.as_ref()) == **path)
        };
        let allowed = Patterns::new(&self.task.may_edit, &shop.subfolder)
            .map_err(wreck_it_host::Error::from)?;
        let defines_ci = |path: &&PathBuf| {
            [".github/workflows", ".github/actions"].iter().any(|folder| path.starts_with(folder))
                && !allowed.cover(path, false)
        };
        let changed = self.changed_files();
        let strays =
            own.iter().filter(|path| !is_expected(path)).chain(changed.iter().filter(defines_ci));
        match text::list(strays.map(|path| path.display()), 5) {
            none if none.is_empty() => Ok(()),
            files => Err(Setback::new(SetbackKind::Guard, format!("sent back, because it changes {files}"))
                .with_detail("The task list, wreck-it's own files and the workflows are not this task's to change. Put them back as they were.")
                .into()),
        }
    }

    /// Gives the critic, if there is one and it approves.
    async fn review(&mut self, brief: &Brief) -> Stage<Option<Role>> {
        let is_in_question = self.has_work() || !brief.may_change_nothing;
        let Some(critic) = brief.cast.critic.as_ref().filter(|_| is_in_question) else {
            return Ok(None);
        };
        let verdict = self.criticise(critic, brief, &Given::default()).await?;
        if verdict.approved {
            return Ok(Some(Role::Critic));
        }
        Err(rejection("the critic rejected the work", &verdict.issues).into())
    }

    /// Nothing that an evaluator has changed is merged.
    async fn hear_verdict(&mut self, brief: &Brief) -> Stage<Passed> {
        let path = Path::new(VERDICT_FILE);
        let is_its_own = self.changed_files().contains(&self.shop.in_repository(path));
        let file = self.read_left_file(path)?.filter(|_| is_its_own).unwrap_or_default();
        let outputs = self.collect_outputs();
        self.adopt(&brief.base, brief.base.clone())?;
        let verdict = reply::verdict(&String::from_utf8_lossy(&file)).map_err(|why| {
            Setback::new(SetbackKind::Agent, format!("{VERDICT_FILE} cannot be used: {why}"))
                .with_detail(why.fix)
        })?;
        let (task, attempt, role) = (self.task.id.clone(), self.id, Role::Evaluator);
        self.emit(Event::Reviewed { task, attempt, role, verdict: verdict.clone() });
        if !verdict.approved {
            self.issues = verdict.issues;
            return Err(rejection("the evaluator rejected the work", &self.issues).into());
        }
        outputs?;
        self.wrap_up(brief, Some(Role::Evaluator)).await
    }

    /// Nothing is merged on the strength of no check, or of a model's.
    async fn proof_for_merging(
        &mut self,
        base: &CommitId,
        merged: &CommitId,
        passed_ci: bool,
    ) -> Stage<Proof> {
        match self.prove(base, merged).await? {
            Proof::Unverified | Proof::GeneratedCheckOnly { .. } if passed_ci => {
                Ok(Proof::PassedCi)
            }
            proof if proof.is_weak() => Err(Setback::new(
                SetbackKind::Check,
                format!("no check of the project's passed on it ({proof})"),
            )
            .into()),
            proof => Ok(proof),
        }
    }

    async fn merge(
        &mut self,
        assignment: &Assignment,
        [base, head, checked]: [&CommitId; 3],
        proof: Proof,
    ) -> Stage<Passed> {
        let (shop, runtime) = (std::sync::Arc::clone(&self.shop), assignment.errand.runtime);
        if shop.target.catch_up(&assignment.remote).await?.as_ref() != Some(base) {
            return Err(self.outdated("the branch moved while the work was checked"));
        } else if self.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        let executor = shop.team.executor(runtime).map_err(wreck_it_host::Error::from)?;
        let merged = executor.merge(assignment, head).await;
        let commit = match merged.map_err(|trouble| Halt::Provider(runtime.to_string(), trouble))? {
            Merge::Done(commit) => commit,
            Merge::Later(errand) => {
                let wait = errand.wait.clone();
                self.emit(Event::ErrandMoved {
                    task: self.task.id.clone(),
                    errand: Some(Box::new(errand)),
                });
                return Err(match wait {
                    Some(wait) => {
                        interruption(&format!("it passed, and waits: {}", wait.reason)).into()
                    }
                    None => self.outdated("it changed while it was checked"),
                });
            }
        };
        shop.target.catch_up(&assignment.remote).await?;
        // A merge cannot be tied to a base, so another commit may have got in at the last moment.
        if !shop.repo.has_commit(&commit)? || !shop.repo.same_files(&commit, checked)? {
            return Err(self.outdated("it was merged with a commit that had just arrived"));
        }
        Ok(Passed::Merged(Completion { commit: Some(commit), proof }))
    }

    /// The runner may lack a tool, which no agent can mend, and which would fail every task in turn.
    fn leave_to_a_person(&self, Assignment { errand, .. }: &Assignment, why: Setback) -> Halt {
        let wait = Some(Wait {
            reason: format!("{}; mend it, or the runner", why.reason),
            is_for_a_person: true,
        });
        let errand = Some(Box::new(Errand { wait, ..errand.clone() }));
        self.emit(Event::ErrandMoved { task: self.task.id.clone(), errand });
        Setback { kind: SetbackKind::Interrupted, ..why }.into()
    }

    fn outdated(&mut self, why: &str) -> Halt {
        self.is_outdated = true;
        interruption(why).into()
    }

    /// Whoever merged it, the task is complete only if the checks pass on the result.
    async fn accept(&mut self, brief: &Brief, head: &CommitId, commit: &CommitId) -> Stage<Passed> {
        if !self.shop.repo.is_ancestor(commit, &brief.base).await? {
            return Err(
                Setback::new(SetbackKind::Declined, "its merge is not on the branch").into()
            );
        }
        let before = self.shop.repo.base_of(commit)?;
        let fork =
            self.shop.repo.merge_base(head, &before).await?.unwrap_or_else(|| before.clone());
        let as_it_began =
            Brief { backlog: brief.backlog.clone(), ..Brief::new(brief.cast.clone(), fork) };
        self.take_in(&as_it_began, head).await?;
        if self.task.role == Role::Evaluator {
            return self.hear_verdict(&as_it_began).await;
        }
        self.collect_outputs()?;
        let proof = self.prove(&before, commit).await?;
        Ok(Passed::Merged(Completion { commit: Some(commit.clone()), proof }))
    }
}
