//! Gets a cloud agent to mend pull requests that are red or in conflict, and a default branch that is red.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use wreck_it_core::{AgentError, CommitId, Config};

use crate::github::Nodes;
use crate::github::bots::Bot;
use crate::github::ci::{CHECKS, Ci, Rollup};
use crate::github::notes::Note;
use crate::{GitHub, Result, unavailable};

/// After this many, a pull request is left to a person.
const MOST_REQUESTS: usize = 3;

/// An open pull request from a branch of the repository itself.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub number: u64,
    pub title: String,
    #[serde(rename = "headRefName")]
    pub branch: String,
    #[serde(rename = "baseRefName")]
    pub base: String,
    head_ref_oid: CommitId,
    is_draft: bool,
    is_cross_repository: bool,
    mergeable: String,
    status_check_rollup: Option<Rollup>,
}

/// What was done about one thing that is stuck.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deed {
    pub subject: String,
    /// False if the agent had been asked before.
    pub is_new: bool,
}

impl Pull {
    pub fn has_conflicts(&self) -> bool {
        self.mergeable == "CONFLICTING"
    }
}

fn bot(config: &Config) -> Result<Bot> {
    Bot::named(config.cloud_agent.as_deref()).map_err(AgentError::Unusable)
}

impl GitHub {
    /// Forks are left out, since their code is a stranger's, and so are drafts, which someone is working on.
    pub async fn open_pulls(&self) -> Result<Vec<Pull>> {
        let query = format!(
            "query Pulls($owner: String!, $name: String!, $after: String) {{ repository(owner: $owner, name: $name) {{ \
             pullRequests(states: OPEN, first: 50, after: $after) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ number title \
             headRefName baseRefName headRefOid isDraft isCrossRepository mergeable statusCheckRollup {{ ...Checks }} }} }} }} }} {CHECKS}"
        );
        let (mut pulls, mut after) = (Vec::new(), Value::Null);
        loop {
            let data: Value = self.query(&query, json!({"after": after})).await?;
            let page = &data["repository"]["pullRequests"];
            pulls.extend(Nodes::<Pull>::deserialize(page).map_err(unavailable)?.0);
            after = page["pageInfo"]["endCursor"].clone();
            if page["pageInfo"]["hasNextPage"] != true {
                return Ok(pulls
                    .into_iter()
                    .filter(|pull| !pull.is_cross_repository && !pull.is_draft)
                    .collect());
            }
        }
    }

    /// `None` if its CI has not failed.
    pub async fn ask_to_mend_checks(&self, pull: &Pull, config: &Config) -> Result<Option<Deed>> {
        let Ci::Red(failures) = Ci::of(pull.status_check_rollup.as_ref(), &[]) else {
            return Ok(None);
        };
        let opening = format!(
            "@{} these checks fail. Mend the cause without weakening them, and push to this branch.",
            bot(config)?.name
        );
        self.ask(pull, &opening, &self.explain(&failures).await).await.map(Some)
    }

    pub async fn ask_to_resolve(&self, pull: &Pull, config: &Config) -> Result<Deed> {
        let opening = format!(
            "@{} this conflicts with the branch named below. Merge that in, keep what both sides meant, and push to this branch.",
            bot(config)?.name
        );
        self.ask(pull, &opening, &pull.base).await
    }

    async fn ask(&self, pull: &Pull, opening: &str, quotation: &str) -> Result<Deed> {
        let is_new = self
            .ask_to_mend(pull.number, &pull.head_ref_oid, opening, quotation, MOST_REQUESTS)
            .await?;
        Ok(Deed { subject: format!("#{}", pull.number), is_new })
    }

    /// Gives a red default branch to the agent, in one issue at a time and one for each commit.
    pub async fn ask_to_mend_default_branch(&self, config: &Config) -> Result<Option<Deed>> {
        let query = format!(
            "query Trunk($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ defaultBranchRef {{ name \
             target {{ ... on Commit {{ oid committedDate statusCheckRollup {{ ...Checks }} }} }} }} }} }} {CHECKS}"
        );
        let data: Value = self.query(&query, json!({})).await?;
        let branch = &data["repository"]["defaultBranchRef"];
        let (name, tip) = (branch["name"].as_str().unwrap_or_default(), &branch["target"]);
        let rollup =
            Option::<Rollup>::deserialize(&tip["statusCheckRollup"]).map_err(unavailable)?;
        let Ci::Red(failures) = Ci::of(rollup.as_ref(), &[]) else { return Ok(None) };
        let marker = format!("red-branch {}", tip["oid"].as_str().unwrap_or_default());
        let since: Timestamp =
            Deserialize::deserialize(&tip["committedDate"]).map_err(unavailable)?;
        let mut earlier =
            self.own_issues(None).await?.into_iter().find(|issue| issue.has_kind("red-branch"));
        if earlier.is_none() {
            earlier =
                self.own_issues(Some(since)).await?.into_iter().find(|issue| issue.has(&marker));
        }
        let is_new = earlier.as_ref().is_none_or(|issue| issue.is_open && !issue.has_assignee);
        let mut number = earlier.as_ref().map(|issue| issue.number);
        if is_new {
            let agent = self.find_bot(bot(config)?).await?;
            let opening =
                "These checks fail on the default branch. Mend the cause without weakening them.";
            let note = Note { opening, marker: &marker, quotation: &self.explain(&failures).await };
            let issue = match earlier {
                Some(issue) => issue,
                None => {
                    self.open_issue(&format!("[wreck-it] Mend the build on {name}"), &note).await?
                }
            };
            self.assign(&issue.id, Some((&agent, name))).await?;
            number = Some(issue.number);
        }
        Ok(number.map(|number| Deed { subject: format!("{name} (issue #{number})"), is_new }))
    }
}
