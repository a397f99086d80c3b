//! Resolves pull requests' conflicts in a slot, and pushes what has passed the checks.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use wreck_it_core::{
    AttemptId, CommitId, Problem, Refusal, Role, Runtime, Setback, SetbackKind, Task, Team, text,
};
use wreck_it_host::Result;

use crate::Project;
use crate::attempt::{Attempt, Brief, Cast, Halt};
use crate::run::{preflight, staffing};
use crate::workshop::Workshop;

/// A pull request whose branch is in this repository.
#[derive(Clone, Debug)]
pub struct Conflicted {
    pub number: u64,
    pub title: String,
    pub branch: String,
    pub base: String,
}

pub struct Resolver {
    shop: Arc<Workshop>,
    remote: String,
    agent: Option<String>,
}

impl Resolver {
    /// With no `agent`, only what git can merge is.
    pub async fn new(
        mut project: Project,
        team: Team,
        agent: Option<String>,
    ) -> Result<Self, Refusal> {
        (project.config.push, project.config.runtime) = (Some(true), Some(Runtime::Local));
        let meter =
            staffing::meter_for(&team, &project.config, &agent.as_deref().into_iter().collect())
                .await;
        if let Some(name) = &agent {
            staffing::admit(&team, &meter, name).await?;
        }
        let (shop, remote) = preflight::equip(&project, team, meter, None).await?;
        Ok(Self { shop: Arc::new(shop), remote: remote.unwrap_or_default(), agent })
    }

    /// Gives the commit that was pushed, or why there is none.
    pub async fn resolve(
        &self,
        pull: &Conflicted,
        cancel: &CancellationToken,
    ) -> Result<Result<CommitId, Setback>, Refusal> {
        match self.try_to_resolve(pull, cancel).await {
            Ok(commit) => Ok(Ok(commit)),
            Err(Halt::Setback(setback)) => Ok(Err(setback)),
            Err(Halt::Cancelled) => Ok(Err(crate::attempt::interruption("it was interrupted"))),
            Err(Halt::Provider(_, trouble)) => {
                Err(Refusal::Agent(Problem::new(trouble.to_string(), "See `wreck-it doctor`.")))
            }
            Err(Halt::Broken(error)) => Err(Problem::from(error).into()),
        }
    }

    async fn try_to_resolve(
        &self,
        pull: &Conflicted,
        cancel: &CancellationToken,
    ) -> Result<CommitId, Halt> {
        let (Workshop { repo, pool, config, .. }, remote) = (&*self.shop, &self.remote);
        let failed = |reason: String| Setback::new(SetbackKind::Conflict, reason);
        repo.deepen(remote, &pull.base).await?;
        let tips = repo
            .fetch_branch(remote, &pull.branch)
            .await?
            .zip(repo.fetch_branch(remote, &pull.base).await?);
        let (head, base) = tips.ok_or_else(|| failed("its branch is gone".to_owned()))?;
        let fork = repo.merge_base(&head, &base).await?.filter(|fork| *fork != base);
        let fork = fork
            .ok_or_else(|| failed(format!("there is nothing of {} to merge into it", pull.base)))?;
        let merge = repo.replay(&fork, &head, &base)?;
        let files = text::list(merge.conflicts.iter().map(|path| path.display()), 50);
        if self.agent.is_none() && !merge.conflicts.is_empty() {
            return Err(failed(format!("git cannot merge {files} by itself")).into());
        }
        let description = format!(
            "Resolve the conflicts between a pull request and its base, in: {files}\n\nKeep what both sides meant, \
             remove the markers, and change nothing else. The pull request's title:\n\n{}",
            text::fenced(&pull.title)
        );
        let task = Task::new(
            format!("pull-{}", pull.number).parse().map_err(wreck_it_host::Error::from)?,
            description,
        );
        let cast = Cast {
            role: Role::Implementer,
            agent: self.agent.clone().unwrap_or_default(),
            critic: None,
        };
        let brief = Brief::new(cast, merge.draft);
        // No journal counts these, so they are numbered far above any that it does.
        let id = AttemptId(jiff::Timestamp::now().as_millisecond().unsigned_abs());
        let (events, _unheard) = tokio::sync::mpsc::unbounded_channel();
        let mut attempt = Attempt::new(
            Arc::clone(&self.shop),
            pool.acquire().await?,
            id,
            task,
            1,
            &brief,
            events,
        );
        attempt.cancel = cancel.clone();
        let message = format!("Merge {} into {}\n", pull.base, pull.branch);
        let resolved = attempt.resolve(&brief, &merge.conflicts, [&head, &base], &message).await;
        attempt.keep().await?;
        attempt.close()?;
        let (commit, give_up) = (resolved?, tokio::time::sleep(config.check_time_limit()));
        let pushed = repo.push(remote, &commit, &pull.branch, give_up).await;
        pushed.map_err(|error| failed(self.shop.secrets.redact(&error.to_string())))?;
        Ok(commit)
    }
}
