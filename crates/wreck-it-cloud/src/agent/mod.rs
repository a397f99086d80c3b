//! GitHub's cloud agents as an executor: an issue goes in, and a pull request comes out.

mod facts;
mod machine;
mod merge;
mod steps;
mod survey;

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::OnceCell;
use wreck_it_core::{
    AgentError, Assignment, CommitId, Config, Executor, Merge, Metering, Profile, Progress,
    Refusal, async_trait,
};
use wreck_it_host::git::Repo;

use self::facts::{Facts, Memo};
use self::machine::{Step, View};
use self::steps::Turn;
use crate::github::bots::Bot;
use crate::{GitHub, Result};

pub struct CloudAgent {
    repo: Arc<Repo>,
    config: Config,
    github: OnceCell<Result<Arc<GitHub>, Refusal>>,
    has_ci: OnceCell<bool>,
}

impl CloudAgent {
    /// Nothing is looked for, or found fault with, until it is needed.
    pub fn new(repo: Arc<Repo>, config: Config) -> Self {
        Self { repo, config, github: OnceCell::new(), has_ci: OnceCell::new() }
    }

    async fn connection(&self) -> Result<&GitHub, Refusal> {
        self.github
            .get_or_init(|| GitHub::of(&self.repo, &self.config))
            .await
            .as_deref()
            .map_err(Refusal::clone)
    }

    async fn github(&self) -> Result<&GitHub> {
        self.connection().await.map_err(|refusal| AgentError::Unusable(refusal.into()))
    }

    fn bot_for(&self, assignment: &Assignment) -> Result<Bot> {
        let name = assignment.task.agent.as_deref().or(self.config.cloud_agent.as_deref());
        Bot::named(name).map_err(|problem| {
            AgentError::Unusable(problem.at(format_args!("task \"{}\"", assignment.task.id)))
        })
    }

    async fn decide(
        &self,
        assignment: &Assignment,
        facts: &mut Facts,
        memo: &mut Memo,
    ) -> Result<Step> {
        self.look_closer(&assignment.errand, facts, memo).await?;
        let releases_workflows = self.config.release_held_workflows == Some(true);
        let (bot, now) = match self.bot_for(assignment) {
            Ok(bot) => (bot, Timestamp::now()),
            Err(_) if !assignment.errand.is_live() => return Ok(Step::Close),
            Err(unknown) => return Ok(machine::person(&unknown.to_string())),
        };
        Ok(View { assignment, memo, facts, bot, releases_workflows, now }.next_step())
    }
}

fn memo_of(assignment: &Assignment) -> Memo {
    serde_json::from_value(assignment.errand.memo.clone()).unwrap_or_default()
}

#[async_trait]
impl Executor for CloudAgent {
    async fn profile(&self) -> Result<Profile, Refusal> {
        let bot = Bot::named(self.config.cloud_agent.as_deref())?;
        let description = format!(
            "GitHub's {} cloud agent, through issues in {}",
            bot.name,
            self.connection().await?.slug()
        );
        Ok(Profile { metering: Metering::Nothing, ..Profile::new(description) })
    }

    async fn advance(
        &self,
        assignments: &[Assignment],
        progress: &mut Vec<Progress>,
    ) -> Result<()> {
        let mut turn = Turn::new(self, assignments).await?;
        for batch in assignments.chunks(survey::BATCH) {
            for (assignment, mut facts) in batch.iter().zip(self.survey(batch).await?) {
                let mut memo = memo_of(assignment);
                let step = self.decide(assignment, &mut facts, &mut memo).await?;
                progress.push(turn.take(step, assignment, &facts, memo).await?);
            }
        }
        if turn.has_readied {
            // Workflows that skip drafts have to be there to see at the next look.
            self.github().await?.api.let_events_arrive().await;
        }
        Ok(())
    }

    async fn merge(&self, assignment: &Assignment, head: &CommitId) -> Result<Merge> {
        self.merge_checked(assignment, head).await
    }
}
