//! Runs the checks on exactly one commit's files, and works out who is to blame when they fail.

use std::path::PathBuf;
use std::sync::Arc;

use wreck_it_core::{CheckKind, CommitId, Event, Proof, Setback, SetbackKind, text};
use wreck_it_host::process::{Confinement, Program};
use wreck_it_scheduler::Report;

use super::{Attempt, Halt, Passed, Ran, Stage};
use crate::check_room::Health;

/// pytest's exit code when it collects nothing.
const PYTEST_NO_TESTS: i32 = 5;

pub(super) struct Failure {
    kind: CheckKind,
    command: String,
    ran: Ran,
    /// Whether other checks ran at the same time.
    in_company: bool,
}

type Verdict<T> = Result<T, Failure>;

impl Attempt {
    pub(crate) async fn check(&mut self, onto: &CommitId, commit: &CommitId) -> Stage<Passed> {
        let shop = Arc::clone(&self.shop);
        let turn = self
            .cancel
            .run_until_cancelled(shop.check_room.enter(false))
            .await
            .ok_or(Halt::Cancelled)?;
        let check = self.check_for(onto, commit)?;
        match self.run_checks(commit, check).await? {
            Ok(proof) => Ok(self.pass(proof)),
            Err(failure) => {
                self.failure = Some(Failure { in_company: turn.was_shared(), ..failure });
                Ok(Passed::Train(Report::Failed))
            }
        }
    }

    /// [`Self::check`] and, if that fails, [`Self::judge`], for a commit that is not on the train.
    pub(super) async fn prove(&mut self, onto: &CommitId, commit: &CommitId) -> Stage<Proof> {
        if !matches!(self.check(onto, commit).await?, Passed::Train(Report::Passed)) {
            self.judge(onto, commit).await?;
        }
        Ok(self.proof.clone().expect("a check that passes leaves its proof"))
    }

    /// Decides about a failure on the real tip, with no other check running.
    pub(crate) async fn judge(&mut self, onto: &CommitId, commit: &CommitId) -> Stage<Passed> {
        let shop = Arc::clone(&self.shop);
        let mut failure = self.failure.take().expect("only a failed check is judged");
        let blame_is_clear = failure.kind == CheckKind::Task
            || shop.check_room.health_of(onto) == Some(Health::Passing);
        if blame_is_clear && !failure.in_company {
            return Err(self.blame(&failure, false));
        }
        let _turn = self
            .cancel
            .run_until_cancelled(shop.check_room.enter(true))
            .await
            .ok_or(Halt::Cancelled)?;
        if failure.in_company {
            match self.run_checks(commit, self.check_for(onto, commit)?).await? {
                Ok(proof) => {
                    if shop.check_room.narrow() {
                        let text = format!(
                            "`{}` failed beside other checks and passed alone, so checks now run one at a time.",
                            failure.command
                        );
                        self.emit(Event::Notice { text });
                    }
                    return Ok(self.pass(proof));
                }
                Err(again) => failure = again,
            }
        }
        if failure.kind == CheckKind::Task {
            return Err(self.blame(&failure, false));
        }
        match (self.health_of_base(onto).await?, self.task.verify.clone()) {
            (Health::NoTests, _) if failure.health() == Health::NoTests => {
                match self.run_checks(commit, None).await? {
                    Ok(proof) => Ok(self.pass(proof)),
                    Err(own) => Err(self.blame(&own, false)),
                }
            }
            (Health::Failing, Some(command))
                if self.own_check_has_a_say(onto, &command).await? =>
            {
                match self.run_checks(commit, None).await? {
                    Ok(_) => {
                        shop.check_room.note(commit, Health::Failing);
                        Ok(self.pass(Proof::OwnCheckOnly { command }))
                    }
                    Err(own) => Err(self.blame(&own, false)),
                }
            }
            (health, _) => Err(self.blame(&failure, health == Health::Failing)),
        }
    }

    /// A model's `verify` can outweigh the project's check only by showing a real change.
    async fn own_check_has_a_say(&mut self, base: &CommitId, command: &str) -> Stage<bool> {
        if self.task.generated_by.is_none() {
            return Ok(true);
        }
        Ok(self.ready_slot(base, base).await?.is_ok()
            && self.run_check(CheckKind::Base, command.to_owned()).await?.is_err())
    }

    /// Fills the slot and installs its dependencies if need be. Gives the ignored files that went.
    pub(super) async fn ready_slot(
        &mut self,
        head: &CommitId,
        files: &CommitId,
    ) -> Stage<Verdict<Vec<PathBuf>>> {
        let removed = self.slot.check_out(head, files).await?;
        let Some(command) = self.shop.setup_command(self.slot.installed(), files)? else {
            self.slot.also_installed_for(files);
            return Ok(Ok(removed));
        };
        if let Err(failure) = self.run_check(CheckKind::Setup, command.clone()).await? {
            return Ok(Err(failure));
        }
        self.slot.mark_set_up(files, &command).await?;
        // Installers rewrite lock files.
        self.slot.check_out(head, files).await?;
        Ok(Ok(removed))
    }

    /// The base decides what the check is. Only a project with none yet takes it from the result.
    fn check_for(&self, onto: &CommitId, commit: &CommitId) -> Stage<Option<String>> {
        match self.shop.project_check(onto)? {
            None => Ok(self.shop.project_check(commit)?),
            check => Ok(check),
        }
    }

    /// Runs `check`, and then the task's own.
    async fn run_checks(
        &mut self,
        commit: &CommitId,
        check: Option<String>,
    ) -> Stage<Verdict<Proof>> {
        let is_only_a_models = check.is_none() && self.task.generated_by.is_some();
        let checks = [(CheckKind::Project, check), (CheckKind::Task, self.task.verify.clone())];
        let checks: Vec<_> =
            checks.into_iter().filter_map(|(kind, command)| Some((kind, command?))).collect();
        if checks.is_empty() {
            return Ok(Ok(Proof::Unverified));
        }
        let mut commands = Vec::new();
        for (kind, command) in checks {
            // Before each, since the last may have written to the files.
            let removed = match self.ready_slot(commit, commit).await? {
                Ok(removed) => removed,
                Err(failure) => return Ok(Err(failure)),
            };
            if !std::mem::replace(&mut self.was_checked, true) {
                self.removed.extend(removed);
            }
            if let Err(failure) = self.run_check(kind, command.clone()).await? {
                return Ok(Err(failure));
            }
            if kind == CheckKind::Project {
                self.shop.check_room.note(commit, Health::Passing);
            }
            commands.push(self.shop.secrets.redact(&command));
        }
        Ok(Ok(if is_only_a_models {
            Proof::GeneratedCheckOnly { command: commands.concat() }
        } else {
            Proof::Verified { commands }
        }))
    }

    async fn health_of_base(&mut self, base: &CommitId) -> Stage<Health> {
        if let Some(known) = self.shop.check_room.health_of(base) {
            return Ok(known);
        }
        let Some(check) = self.shop.project_check(base)? else { return Ok(Health::NoTests) };
        let verdict = match self.ready_slot(base, base).await? {
            Ok(_) => self.run_check(CheckKind::Base, check).await?,
            Err(failure) => Err(failure),
        };
        let health = verdict.map_or_else(|failure| failure.health(), |()| Health::Passing);
        self.shop.check_room.note(base, health);
        Ok(health)
    }

    async fn run_check(&self, kind: CheckKind, command: String) -> Stage<Verdict<()>> {
        let (task, attempt) = (self.task.id.clone(), self.id);
        let launch = self.slot.launch();
        let is_a_models =
            self.task.generated_by.is_some() && self.task.verify.as_ref() == Some(&command);
        let confinement =
            (is_a_models || self.is_foreign).then(|| Confinement::around(&launch)).transpose()?;
        let program = Program::shell(&format!("exec 2>&1; {command}")).under(&launch);
        let program = if self.is_foreign { program.with_cleared_env(&launch) } else { program };
        let program = confinement.iter().fold(program, Program::confined);
        let command = self.shop.secrets.redact(&command);
        self.emit(Event::CheckStarted {
            task: task.clone(),
            attempt,
            kind,
            command: command.clone(),
        });
        let title = if kind == CheckKind::Base {
            format!("{command}  # without this task's change")
        } else {
            command.clone()
        };
        let ran = self.run(&title, program, |_, _| {}).await?;
        self.emit(Event::CheckFinished { task, attempt, kind, passed: ran.succeeded() });
        Ok(if ran.succeeded() {
            Ok(())
        } else {
            Err(Failure { kind, command, ran, in_company: false })
        })
    }

    fn pass(&mut self, proof: Proof) -> Passed {
        self.proof = Some(proof);
        Passed::Train(Report::Passed)
    }

    fn blame(&self, failure: &Failure, base_fails_too: bool) -> Halt {
        let what = format!("`{}` {}", text::headline(&failure.command, 120), failure.ran.ending());
        let setback = match (&self.work, base_fails_too) {
            (None, _) => Setback::new(
                SetbackKind::NoChange,
                format!("the agent changed nothing, and {what}"),
            ),
            (_, true) => Setback::new(
                SetbackKind::FailingBase,
                format!("{what}, and was already failing before this task"),
            ),
            (_, false) => Setback::new(SetbackKind::Check, what),
        };
        let mut detail = failure.ran.output.clone();
        if !self.removed.is_empty() {
            let removed = text::list(self.removed.iter().map(|path| path.display()), 10);
            detail += &format!(
                "\n\n[Removed before the check, because it is not in the commit: {removed}]"
            );
        }
        setback.with_detail(detail.trim()).into()
    }
}

impl Failure {
    fn health(&self) -> Health {
        let found_no_tests = self.command.contains("pytest")
            && self.ran.status.and_then(|status| status.code()) == Some(PYTEST_NO_TESTS);
        if found_no_tests { Health::NoTests } else { Health::Failing }
    }
}
